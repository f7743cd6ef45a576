// Whether the serving model still agrees with the lab.

import { get, taskPath } from "../api.js";
import { agreementChart } from "../charts/samples.js";
import { html } from "../dom.js";
import { count, instrumentName, number, percent, withUnit } from "../format.js";
import { t } from "../language.js";
import { pageAddress } from "../navigation.js";
import { badge, modelWarning } from "../parts/badges.js";
import { controlCard, rulesText } from "../parts/control.js";
import { filterMenu, orAll } from "../parts/forms.js";
import {
  buttonLink,
  card,
  columns,
  figures,
  hint,
  link,
  recordLink,
  tabbedHeading,
  when,
} from "../parts/layout.js";
import { caution, empty } from "../parts/notices.js";
import { table } from "../parts/tables.js";
import { chooseTask } from "../parts/tasks.js";

export async function agreementPage(query) {
  const { model, picker } = await chooseTask(query.task);
  const { task } = model;
  const { instrument_id } = query;
  const target = model.targets.find((each) => each.name === query.target) ?? model.targets[0];
  const [overall, own, chart, alarms] = await Promise.all([
    get(taskPath(task, "/performance")),
    instrument_id && get(taskPath(task, "/performance"), { instrument_id }),
    target.kind === "value" &&
      get(taskPath(task, "/chart"), { target: target.name, instrument_id }),
    get("alarms", { task, limit: 3 }),
  ]);
  const performance = own || overall;
  const agreement = performance.targets[target.name];
  const same = (names) => names.map((name) => [name, name]);
  const instruments = [...new Set([...Object.keys(overall.instruments), instrument_id])].filter(
    Boolean,
  );
  const { ambiguous } = overall.waiting;
  const latestAlarms =
    alarms.items.length > 0 &&
    card([t("Latest alarms"), link("alarms", { task }, t("All alarms"))], alarmList(alarms.items));

  return [
    tabbedHeading(
      "quality",
      picker,
      model.targets.length > 1 &&
        filterMenu(
          t("Target"),
          "target",
          same(model.targets.map((each) => each.name)),
          target.name,
        ),
      instruments.length > 0 &&
        filterMenu(t("Instrument"), "instrument_id", orAll(same(instruments)), instrument_id),
    ),
    modelWarning(model),
    ambiguous > 0 &&
      caution(
        link(
          "lab-values",
          { task, state: "ambiguous" },
          t("Ambiguous lab values to settle: {ambiguous}", { ambiguous }),
        ),
      ),
    agreement?.n
      ? [
          figures(chart ? valueFigures(agreement, target) : classFigures(agreement)),
          chart && chart.points.length > 0 && controlCard(t("Control chart"), chart),
          columns(
            chart
              ? card(t("Predicted against lab"), agreementChart(chart))
              : confusionCard(agreement, target),
            html.div({ class: "stack" }, instrumentsCard(overall, target), latestAlarms),
          ),
        ]
      : empty(
          t("No lab values for version {version} yet.", model),
          t(
            "Send some measured samples to the lab and enter its values. The charts start with the first.",
          ),
          buttonLink(pageAddress("lab-values", { task }), t("Lab values")),
        ),
    leftOut(performance.left_out[target.name]),
    !agreement?.n && latestAlarms,
  ];
}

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

function confusionCard({ confusion }, target) {
  const classes = [...new Set([...target.classes, ...Object.keys(confusion)])];
  const cell = (predicted) => (lab) => {
    const samples = confusion[lab]?.[predicted] ?? 0;
    return html.span(
      { class: `cell ${samples ? (lab === predicted ? "good" : "bad") : "none"}` },
      samples,
    );
  };
  const listed = [
    [t("Lab ↓ Predicted →"), (lab) => lab],
    ...classes.map((each) => [each, cell(each), "centred"]),
  ];
  return card(
    t("Confusion matrix"),
    table(listed, classes),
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

const alarmList = (alarms) =>
  table(
    [
      [t("Raised"), (each) => when(each.raised_at)],
      [t("Sample"), (each) => recordLink(each.record_id, each.sample_id)],
      [
        t("Cause"),
        (each) => [
          rulesText(each.rules),
          hint(`${each.target} · ${instrumentName(each.instrument_id)}`),
        ],
      ],
    ],
    alarms,
  );

const leftOut = (counts) =>
  counts &&
  Object.values(counts).some(Boolean) &&
  hint(
    t(
      "Left out: {calibration} of the model's own samples, {check_sample} check samples and {rejected} rejected.",
      counts,
    ),
  );
