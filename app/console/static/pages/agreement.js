// Whether a model still agrees with the lab.

import { get, taskPath } from "../api.js";
import { agreementChart } from "../charts/samples.js";
import { html } from "../dom.js";
import { count, instrumentName, number, percent, withUnit } from "../format.js";
import { t } from "../language.js";
import { pageAddress, withFilters } from "../navigation.js";
import { badge } from "../parts/badges.js";
import { action, filterMenu } from "../parts/forms.js";
import {
  actions,
  buttonLink,
  card,
  columns,
  figures,
  hint,
  link,
  tabbedHeading,
} from "../parts/layout.js";
import { caution, empty } from "../parts/notices.js";
import { table } from "../parts/tables.js";
import { knownNames, materialsOf, targetsOf } from "../parts/tasks.js";
import { alarmTable } from "../quality/alarms.js";
import { controlCard } from "../quality/control.js";
import { chooseVersion, nameFilter } from "../quality/filters.js";
import { setStandardErrors } from "../quality/monitoring.js";
import { may } from "../session.js";
import { term } from "../terms.js";

const MOST_CLASSES = 12;
const LABELS = { "(not identified)": t("Not identified") };
const CORRECTIONS = [
  ["", t("The one in force")],
  ["all", t("Earlier ones too")],
];

export async function agreementPage(query) {
  const { model, serves, pickers, warnings } = await chooseVersion(query);
  const { task, version } = model;
  const { instrument_id, product } = query;
  const targets = targetsOf(model);
  const target = targets.find((each) => each.name === query.target) ?? targets[0];
  const wanted = { version, instrument_id, product, corrections: query.corrections ?? "current" };
  const [performance, chart, alarms, monitoring, names] = await Promise.all([
    get(taskPath(task, "/performance"), wanted),
    target.kind === "value" && get(taskPath(task, "/chart"), { ...wanted, target: target.name }),
    get("alarms", { task, state: "open", limit: 5 }),
    serves && may("administer") && get(taskPath(task, "/monitoring")),
    knownNames(task),
  ]);
  const agreement = performance.targets[target.name];
  const left = performance.left_out[target.name];
  const { ambiguous } = performance.waiting;
  const charted = chart && chart.points.length > 0;
  const targetNames = targets.map(({ name }) => [name, name]);

  return [
    tabbedHeading(
      "quality",
      pickers,
      targets.length > 1 && filterMenu(t("Target"), "target", targetNames, target.name),
      nameFilter(t("Instrument"), "instrument_id", names.instruments, instrument_id),
      nameFilter(t("Product"), "product", names.products, product),
      (left?.correction > 0 || wanted.corrections === "all") &&
        filterMenu(t("Correction"), "corrections", CORRECTIONS, query.corrections),
    ),
    warnings,
    ambiguous > 0 &&
      caution(
        link(
          "lab-values",
          { task, state: "ambiguous" },
          t("Ambiguous lab values to settle: {ambiguous}", { ambiguous }),
        ),
      ),
    alarms.items.length > 0 &&
      card(
        [t("Open alarms"), link("alarms", { task }, t("All alarms"))],
        alarmTable(alarms.items, { brief: true }),
      ),
    agreement?.n
      ? [
          figures(chart ? valueFigures(agreement, target) : classFigures(agreement)),
          charted && controlCard(t("Control chart"), chart),
          columns(
            charted && card(t("Predicted against lab"), agreementChart(chart)),
            !chart && confusionCard(agreement, target.classes ?? materialsOf(model)),
            instrumentsCard(performance, target),
          ),
        ]
      : nothingYet(model, left, instrument_id || product),
    leftOut(left),
    chart &&
      monitoring &&
      actions(action(t("Set the charts' SEP"), () => setStandardErrors(model, monitoring))),
  ];
}

const nothingYet = (model, left, filtered) =>
  empty(
    left?.correction > 0
      ? t("No lab values since the correction yet.")
      : filtered
        ? t("No lab values fit these filters.")
        : t("No lab values for version {version} yet.", model),
    t(
      "Send some measured samples to the lab and enter its values. The charts start with the first.",
    ),
    actions(
      buttonLink(pageAddress("lab-values", { task: model.task }), t("Lab values")),
      left?.correction > 0 &&
        buttonLink(withFilters({ corrections: "all" }), t("Show the earlier results")),
    ),
  );

function valueFigures(agreement, { unit }) {
  const size = (value) => (value == null ? null : withUnit(number(value, 2), unit));
  const flag = (test, words) => test?.significant && badge([words, "doubt", "warning"]);
  return [
    [t("Samples"), count(agreement.n)],
    [t("Bias"), size(agreement.bias), flag(agreement.bias_test, t("Significant"))],
    ["SEP", size(agreement.sep), flag(agreement.sep_test, t("Above expected"))],
    ["RMSEP", size(agreement.rmsep)],
    [t("Slope"), agreement.slope?.toFixed(2), flag(agreement.slope_test, t("Significant"))],
    [t("Within the interval"), percent(agreement.coverage, 0)],
  ];
}

const classFigures = ({ n, accuracy, coverage }) => [
  [t("Samples"), count(n)],
  [t("Accuracy"), percent(accuracy)],
  [t("Among the plausible classes"), percent(coverage)],
];

function confusionCard({ confusion }, known) {
  const met = Object.entries(confusion).flatMap(([lab, row]) =>
    Object.keys(row).flatMap((predicted) => (row[predicted] ? [lab, predicted] : [])),
  );
  const classes = [...new Set([...(known.length > MOST_CLASSES ? [] : known), ...met])];
  const cell = (predicted) => (lab) => {
    const samples = confusion[lab]?.[predicted] ?? 0;
    return html.span(
      { class: `cell ${samples ? (lab === predicted ? "good" : "bad") : "none"}` },
      samples,
    );
  };
  const listed = [
    [t("Lab ↓ Predicted →"), (lab) => lab],
    ...classes.map((each) => [term(LABELS, each), cell(each), "centred"]),
  ];
  return card(
    t("Confusion matrix"),
    table(
      listed,
      classes.filter((each) => !Object.hasOwn(LABELS, each)),
    ),
    hint(t("The model agrees with the lab on the diagonal.")),
  );
}

function instrumentsCard({ instruments }, target) {
  const figure = (words, name, write) => [
    words,
    ([, each]) => write(each[target.name][name]),
    "number",
  ];
  const short = (value) => number(value, 2);
  const listed = [
    [t("Instrument"), ([id]) => instrumentName(id)],
    figure(t("Samples"), "n", count),
    ...(target.kind === "value"
      ? [
          figure(t("Bias"), "bias", short),
          figure("SEP", "sep", short),
          figure("RMSEP", "rmsep", short),
        ]
      : [figure(t("Accuracy"), "accuracy", percent)]),
  ];
  return card(
    t("By instrument"),
    table(
      listed,
      Object.entries(instruments).filter(([, each]) => each[target.name]?.n),
    ),
  );
}

const leftOut = (counts) =>
  counts &&
  Object.values(counts).some(Boolean) &&
  hint(
    t(
      "Left out: {calibration} of the model's own samples, {check_sample} check samples, {rejected} rejected and {correction} from before a correction.",
      counts,
    ),
  );
