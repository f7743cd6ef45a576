// Every page, with the section that it belongs to and the permission that it needs.

import { agreementPage } from "./pages/agreement.js";
import { alarmsPage } from "./pages/alarms.js";
import { auditPage } from "./pages/audit.js";
import { checkSamplesPage } from "./pages/check-samples.js";
import { comparisonPage } from "./pages/comparison.js";
import { correctionsPage } from "./pages/corrections.js";
import { driftPage } from "./pages/drift.js";
import { historyPage } from "./pages/history.js";
import { labValuePage } from "./pages/lab-value.js";
import { labValuesPage } from "./pages/lab-values.js";
import { lotPage, lotsPage } from "./pages/lots.js";
import { measurePage } from "./pages/measure.js";
import { modelPage } from "./pages/model.js";
import { modelsPage } from "./pages/models.js";
import { recordPage } from "./pages/record.js";
import { refusalsPage } from "./pages/refusals.js";

const page = (section, draw, needs = "read") => ({ section, draw, needs });

export const PAGES = new Map([
  ["measure", page("measure", measurePage, "measure")],
  ["history", page("history", historyPage)],
  ["record", page("history", recordPage)],
  ["lots", page("history", lotsPage)],
  ["lot", page("history", lotPage)],
  ["lab-values", page("history", labValuesPage)],
  ["lab-value", page("history", labValuePage)],
  ["refusals", page("history", refusalsPage)],
  ["quality", page("quality", agreementPage)],
  ["alarms", page("quality", alarmsPage)],
  ["check-samples", page("quality", checkSamplesPage)],
  ["drift", page("quality", driftPage)],
  ["corrections", page("quality", correctionsPage)],
  ["models", page("models", modelsPage, "see_models")],
  ["model", page("models", modelPage, "see_models")],
  ["comparison", page("models", comparisonPage)],
  ["audit", page("models", auditPage)],
]);
