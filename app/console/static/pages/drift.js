// How each instrument's spectra move away from the calibration, with no lab value needed.

import { get, taskPath } from "../api.js";
import { driftChart } from "../charts/drift.js";
import { instrumentName, number } from "../format.js";
import { t } from "../language.js";
import { badge, modelWarning } from "../parts/badges.js";
import { card, columns, folded, hint, link, tabbedHeading } from "../parts/layout.js";
import { caution, empty } from "../parts/notices.js";
import { table } from "../parts/tables.js";
import { chooseTask } from "../parts/tasks.js";
import { CHART_STATES, CHECKS, term } from "../terms.js";

export async function driftPage(query) {
  const { model, picker } = await chooseTask(query.task);
  const drift = await get(taskPath(model.task, "/drift"));
  return [
    tabbedHeading("drift", picker),
    modelWarning(model),
    drift.instruments.length
      ? [
          hint(
            t(
              "Each day's median score of the checks nearest their limits. A steady rise means that the instrument or the product is changing.",
            ),
          ),
          columns(drift.instruments.map((each) => instrumentCard(each, drift))),
        ]
      : empty(
          t("Version {version} has measured nothing yet.", model),
          t("Name the instrument with each scan, and each gets a chart here."),
        ),
  ];
}

function instrumentCard(instrument, { task, limits }) {
  const { instrument_id, checks_at_fault, state, days } = instrument;
  const listed = [
    [t("Day (UTC)"), (each) => each.day, "tight"],
    [t("Scans sampled"), (each) => each.scans, "number"],
    [t("Suspect"), (each) => each.suspect, "number"],
    [t("Rejected"), (each) => each.rejected, "number"],
    ...Object.keys(limits).map((check) => [
      term(CHECKS, check),
      (each) => number(each.diagnostics[check], 2),
      "number",
    ]),
  ];
  const checks = checks_at_fault.map((check) => term(CHECKS, check)).join(", ");
  return card(
    [instrumentName(instrument_id), badge(CHART_STATES[state])],
    driftChart(instrument, limits),
    checks !== "" && caution(t("Rising or past the limit: {checks}", { checks })),
    hint(
      link(
        "history",
        { task, instrument_id },
        t("Suspect or rejected: {recent_not_ok} of the latest {recent_scans} scans", instrument),
      ),
    ),
    folded(t("The days as a table"), table(listed, [...days].reverse())),
  );
}
