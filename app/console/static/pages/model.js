// One task: a version's card, the specification, and every version.

import { address, get, taskPath } from "../api.js";
import { spectrumChart } from "../charts/spectrum.js";
import { html } from "../dom.js";
import { axisRange, count, named, number, percent, span } from "../format.js";
import { said, t } from "../language.js";
import { specificationCard } from "../models/specification.js";
import { versionsCard } from "../models/versions.js";
import { pageAddress } from "../navigation.js";
import { modelBadges, modelWarning } from "../parts/badges.js";
import { buttonLink, card, columns, crumb, facts, heading, hint, when } from "../parts/layout.js";
import { caution, problemNotice } from "../parts/notices.js";
import { table } from "../parts/tables.js";
import { may } from "../session.js";

export async function modelPage({ task = "-", version }) {
  // A broken model has no card, and its page is where another version is promoted.
  const [model, versions, inForce] = await Promise.all([
    get(taskPath(task), { version }).catch((error) => error),
    may("read") && get(taskPath(task, "/versions")),
    may("read") && get(taskPath(task, "/specification")),
  ]);
  const back = crumb(t("Models"), "models");
  if (model instanceof Error)
    return [back, heading(task), problemNotice(model), versions && versionsCard(versions)];

  const serving = versions.serving === model.version;
  const report = address(taskPath(task, "/report"), { version: model.version });
  return [
    back,
    heading(
      t("{task}, version {version}", model),
      may("read") && [
        buttonLink(pageAddress("audit", { task }), t("Audit trail")),
        html.a({ class: "button", href: report, target: "_blank" }, t("Training report")),
      ],
    ),
    modelWarning(model),
    versions &&
      !serving &&
      caution(t("This version is not serving. Version {serving} is.", versions)),
    columns(aboutCard(model), card(t("The calibration's range"), spectrumChart(model))),
    validationCard(model),
    serving && specificationCard(model, inForce),
    versions && versionsCard(versions),
  ];
}

const aboutCard = (model) =>
  card(
    [t("Model card"), modelBadges(model)],
    facts([
      [t("Recipe"), model.recipe],
      [t("Trained"), when(model.created_at)],
      [
        t("Samples"),
        t("{samples}, in {scans} scans", {
          samples: count(model.samples),
          scans: count(model.scans),
        }),
      ],
      [t("Axis"), t("{range}, {points} points", { range: axisRange(model), points: model.points })],
      ...model.covariates.map(({ name, low, high }) => [name, span(number(low), number(high))]),
      ["SHA-256", html.code(model.sha256)],
    ]),
    model.fit_for_use && html.p(said(model.fitness)),
  );

function validationCard({ targets }) {
  const ofKind = (kind) => targets.filter((each) => each.kind === kind);
  const metric = (words, name, write, set = "metrics") =>
    targets.some((each) => name in each[set]) && [
      words,
      (each) => write(each[set][name]),
      "number",
    ];
  const name = [t("Target"), (each) => named(each.name, each.unit)];
  const values = [
    name,
    [t("Calibrated range"), ({ low, high }) => span(number(low, 4), number(high, 4))],
    metric("RMSE", "rmse", number),
    metric("R²", "r2", (value) => value?.toFixed(3)),
    metric("RPD", "rpd", (value) => value?.toFixed(1)),
    metric(t("Within the interval"), "coverage", percent),
    metric(t("RMSE on the test set"), "rmse", number, "test_metrics"),
  ];
  const classes = [
    name,
    [t("Classes"), (each) => each.classes.join(", "), "prose"],
    metric(t("Accuracy"), "accuracy", percent),
    metric(t("Among the plausible classes"), "coverage", percent),
    metric(t("Accuracy on the test set"), "accuracy", percent, "test_metrics"),
  ];
  return card(
    t("Validation"),
    ofKind("value").length > 0 && table(values, ofKind("value")),
    ofKind("class").length > 0 && table(classes, ofKind("class")),
    hint(t("On training samples that were held out of the fit, unless the test set is named.")),
  );
}
