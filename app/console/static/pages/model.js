// One task: a version's card, its settings, and every version.

import { address, get, taskPath } from "../api.js";
import { spectrumChart } from "../charts/spectrum.js";
import { html } from "../dom.js";
import { axisRange, count, named, number, percent, span } from "../format.js";
import { language, said, t } from "../language.js";
import { calculatedCard } from "../models/calculated.js";
import { libraryCard } from "../models/library.js";
import { specificationsCard } from "../models/specification.js";
import { storeProblems, versionsCard } from "../models/versions.js";
import { pageAddress } from "../navigation.js";
import { badge, isSimulated, modelBadges, modelWarning } from "../parts/badges.js";
import { buttonLink, card, columns, crumb, facts, heading, hint, when } from "../parts/layout.js";
import { caution, problemNotice } from "../parts/notices.js";
import { table } from "../parts/tables.js";
import { may } from "../session.js";

export async function modelPage({ task = "-", version }) {
  // A broken model has no card, and its page is where another version is promoted.
  const [model, versions, own, products, calculated] = await Promise.all([
    get(taskPath(task), { version }).catch((error) => error),
    may("read") && get(taskPath(task, "/versions")),
    ...["/specification", "/products", "/calculated"].map((rest) => get(taskPath(task, rest))),
  ]);
  const back = crumb(t("Models"), "models");
  if (model instanceof Error)
    return [back, heading(task), problemNotice(model), versions && versionsCard(versions)];

  const serving = versions ? versions.serving === model.version : !version;
  const library = model.targets.find((each) => each.kind === "identity");
  const [routing, { tasks }] =
    library && serving
      ? await Promise.all([get(taskPath(task, "/routing")), get("tasks")])
      : [null, { tasks: [] }];
  const calculates =
    calculated.values.length > 0 || model.targets.some((each) => each.kind === "value");
  const report = address(taskPath(task, "/report"), { version: model.version, lang: language });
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
    versions && [
      storeProblems(versions),
      !serving && caution(t("This version is not serving. Version {serving} is.", versions)),
    ],
    columns(aboutCard(model), card(t("The calibration's range"), spectrumChart(model))),
    validationCard(model),
    library && libraryCard(library, routing, tasks),
    serving && [
      specificationsCard(model, own, products.items),
      calculates && calculatedCard(model, calculated),
    ],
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

function fitnessBadge(model, target) {
  if (!(target.fit_for_use ?? model.fit_for_use))
    return badge([t("Not fit for use"), "bad", "barred"]);
  return badge(
    isSimulated(model)
      ? [t("Simulated"), "simulated", "flask"]
      : [t("Fit for use"), "good", "tick"],
  );
}

function validationCard(model) {
  const { targets } = model;
  const metric = (words, name, write, set = "metrics") =>
    targets.some((each) => name in each[set]) && [
      words,
      (each) => write(each[set][name]),
      "number",
    ];
  const name = [t("Target"), (each) => named(each.name, each.unit)];
  const values = [
    [t("Calibrated range"), ({ low, high }) => span(number(low, 4), number(high, 4))],
    metric("RMSE", "rmse", number),
    metric("R²", "r2", (value) => value?.toFixed(3)),
    metric("RPD", "rpd", (value) => value?.toFixed(1)),
    metric(t("Within the interval"), "coverage", percent),
    metric(t("RMSE on the test set"), "rmse", number, "test_metrics"),
  ];
  const classes = [
    [t("Classes"), (each) => each.classes.join(", "), "prose"],
    metric(t("Accuracy"), "accuracy", percent),
    metric(t("Among the plausible classes"), "coverage", percent),
    metric(t("Accuracy on the test set"), "accuracy", percent, "test_metrics"),
  ];
  const libraries = [
    metric(t("Match their own material"), "sensitivity", percent),
    metric(t("Match no other"), "specificity", percent),
    metric(t("Test set: match their own"), "sensitivity", percent, "test_metrics"),
    metric(t("Test set: could pass as another"), "false_passes", percent, "test_metrics"),
  ];
  const fitness = [t("Fitness"), (each) => fitnessBadge(model, each)];
  const tables = Object.entries({ value: values, class: classes, identity: libraries }).map(
    ([kind, figures]) => {
      const own = targets.filter((each) => each.kind === kind);
      return own.length > 0 && table([name, fitness, ...figures], own);
    },
  );
  return card(
    t("Validation"),
    tables,
    targets.length > 1 &&
      targets
        .filter((each) => each.fit_for_use === false)
        .map((each) =>
          caution(
            html.strong(t("{name} passes and fails nothing.", each)),
            " ",
            each.fitness && said(each.fitness),
          ),
        ),
    hint(t("On training samples that were held out of the fit, unless the test set is named.")),
  );
}
