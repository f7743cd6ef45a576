// One lot: its computed verdict, a person's decision beside it, and all that they rest on.

import { get, taskPath } from "../api.js";
import { html } from "../dom.js";
import { count, limitsText, named, number } from "../format.js";
import { exportRecords } from "../history/exporting.js";
import { listCrumb } from "../history/filters.js";
import { certificatesCard, decisionBanner, decisionButtons } from "../history/release.js";
import { holdLinks, reportedValues, sampleName } from "../history/samples.js";
import { NO_VERDICT } from "../history/terms.js";
import { said, t } from "../language.js";
import { pageAddress } from "../navigation.js";
import { badge, isSimulated, modelWarning, simulatedBadge, tallies } from "../parts/badges.js";
import { action } from "../parts/forms.js";
import {
  buttonLink,
  card,
  columns,
  facts,
  heading,
  hint,
  link,
  recordLink,
  when,
} from "../parts/layout.js";
import { table } from "../parts/tables.js";
import { shareBars } from "../results/predictions.js";
import { banner } from "../results/verdict.js";
import { may } from "../session.js";
import { STATUSES, VERDICTS } from "../terms.js";

const MEANINGS = {
  pass: t("Every sample passes."),
  fail: t("At least one sample fails."),
  review: t("No sample fails, but the lot cannot pass as it stands."),
};

const SAMPLES = [
  [t("Scanned"), (each) => when(each.measured_at)],
  [t("Sample"), (each) => recordLink(each.prediction_ids[0], sampleName(each))],
  [t("Scans"), (each) => each.prediction_ids.length, "number"],
  [t("Result"), reportedValues],
  [t("Spectrum"), (each) => badge(STATUSES[each.status])],
  [
    t("Verdict"),
    (each) => [badge(VERDICTS[each.verdict]), each.reasons.map((reason) => hint(said(reason)))],
    "prose",
  ],
];

const VOIDED = [
  [t("Sample"), (each) => recordLink(each.id, each.sample_id)],
  [t("Its verdict was"), (each) => VERDICTS[each.verdict]?.[0]],
  [t("Voided"), (each) => [when(each.void.at), ` · ${each.void.by}`]],
  [t("Reason"), (each) => each.void.reason, "prose"],
];

export async function lotPage({ task = "-", lot: name }) {
  const lot = await get(taskPath(task, "/lots/summary"), { lot: name });
  const simulated = lot.models.find(isSimulated);
  return [
    listCrumb(t("Lots"), "lots", task),
    heading(
      t("Lot {lot}", lot),
      buttonLink(pageAddress("history", { task, lot: name }), t("Its scans")),
      action(t("Export CSV"), () => exportRecords({ task, lot: name })),
    ),
    simulated && modelWarning(simulated),
    html.div(
      { class: "columns disposition" },
      html.div(html.h2(t("Computed verdict")), verdictBanner(lot)),
      html.div(
        html.h2(t("Decision")),
        decisionBanner(lot, may("administer") && decisionButtons(lot)),
      ),
    ),
    certificatesCard(lot),
    columns(summaryCard(lot), aboutCard(lot)),
    lot.samples.length > 0 && samplesCard(lot),
    lot.voided.length > 0 && card(t("Voided scans"), table(VOIDED, lot.voided)),
  ];
}

function verdictBanner(lot) {
  const [words, tone, shape] = VERDICTS[lot.verdict] ?? NO_VERDICT;
  // A lot that a person has rejected must not look fit to ship.
  const isOverruled = tone === "good" && lot.decision?.decision === "reject";
  return banner(
    [words, isOverruled ? "plain" : tone, shape],
    MEANINGS[lot.verdict] ?? t("No specification was set, so there is no pass or fail."),
    [tallies(VERDICTS, lot.verdicts), holdLinks(lot)],
    lot.reasons,
  );
}

function samplesCard({ samples, sample_count }) {
  const rank = ({ verdict }) => ["fail", "review", null, "pass"].indexOf(verdict);
  const products = new Set(samples.map((each) => each.product));
  return card(
    t("Samples in this lot, worst first"),
    samples.length < sample_count &&
      hint(
        t("{count} are listed, those that did not pass before all others.", {
          count: samples.length,
        }),
      ),
    table(
      [...SAMPLES, products.size > 1 && [t("Product"), (each) => each.product]],
      [...samples].sort((a, b) => rank(a) - rank(b)),
    ),
  );
}

function summaryCard(lot) {
  const figure = (words, name) => [
    words,
    ([, each]) => number(each[name], name === "sd" ? 2 : 4),
    "number",
  ];
  const values = Object.entries(lot.values);
  const classes = Object.entries(lot.classes);
  const listed = [
    [t("Target"), ([target, { unit }]) => named(target, unit)],
    figure(t("Mean"), "mean"),
    figure(t("SD"), "sd"),
    figure(t("Lowest"), "low"),
    figure(t("Highest"), "high"),
  ];
  return card(
    t("Summary"),
    values.length > 0 && table(listed, values),
    classes.map(([target, counts]) => [
      html.h3(target),
      shareBars(Object.entries(counts).map(([label, n]) => [label, n / lot.sample_count])),
    ]),
    values.length + classes.length === 0 && hint(t("No sample of this lot has a value.")),
  );
}

const aboutCard = (lot) =>
  card(
    t("Trail"),
    facts([
      [
        t("Samples"),
        t("{samples}, in {scans} scans", {
          samples: count(lot.sample_count),
          scans: count(lot.scan_count),
        }),
      ],
      lot.product && [t("Product"), lot.product],
      [t("First scan"), when(lot.first_measured_at)],
      [t("Last scan"), when(lot.last_measured_at)],
      [t("Instruments"), lot.instrument_ids.join(", ") || null],
      ...Object.entries(lot.specifications).map(([version, specification]) => [
        t("Specification {version}", { version }),
        specificationLines(specification, lot.values),
      ]),
      ...lot.models.map((model) => [
        t("Model"),
        link(
          "model",
          { task: model.task, version: model.version },
          t("{task}, version {version}", model),
        ),
        " ",
        simulatedBadge(model),
      ]),
    ]),
  );

const specificationLines = ({ limits, classes }, values) =>
  [
    ...Object.entries(limits).map(
      ([name, each]) => `${name}: ${limitsText(each, values[name]?.unit)}`,
    ),
    ...Object.entries(classes).map(([name, allowed]) => `${name}: ${allowed.join(", ")}`),
  ].map((line) => html.div(line));
