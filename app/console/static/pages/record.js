// One scan, under its sample's verdict, with its lab values and everything that made it.

import { address, get, post } from "../api.js";
import { fill, html } from "../dom.js";
import { number } from "../format.js";
import { enteredValues, labState, valueField } from "../history/lab-entry.js";
import { lotLink } from "../history/lot-list.js";
import { receiptView } from "../history/receipt.js";
import { holdLinks, reportedValues, sampleName } from "../history/samples.js";
import { NO_VERDICT } from "../history/terms.js";
import { said, t } from "../language.js";
import { redraw } from "../navigation.js";
import { badge, modelWarning } from "../parts/badges.js";
import { tell } from "../parts/dialog.js";
import { action, fieldRow, form, submitButton } from "../parts/forms.js";
import {
  actions,
  card,
  columns,
  crumb,
  facts,
  heading,
  hint,
  link,
  when,
} from "../parts/layout.js";
import { caution, notice, toast } from "../parts/notices.js";
import { table } from "../parts/tables.js";
import { targetsOf } from "../parts/tasks.js";
import { banner, verdictBadge } from "../results/verdict.js";
import { resultView } from "../results/view.js";
import { askToVoid, mayVoid } from "../results/void.js";
import { may } from "../session.js";
import { CHECKS, STATUSES, term, VERDICTS } from "../terms.js";

const { a, button, code, div, h2, p } = html;
const MOST_SCANS_LINKED = 30;

const MEANINGS = {
  pass: t("The sample meets the specification."),
  fail: t("The sample is outside the specification."),
  review: t("The sample can neither pass nor fail as it stands."),
};

export async function recordPage({ id = "-" }) {
  const path = `predictions/${encodeURIComponent(id)}`;
  const [record, labValues, { sample }] = await Promise.all(
    ["", "/references", "/sample"].map((part) => get(path + part)),
  );
  const view = await resultView(record, record.model);
  const { model } = view;
  return [
    crumb(t("Results"), "history"),
    heading(
      record.sample_id || t("Unnamed sample"),
      mayVoid(record) && action(t("Void the scan"), () => askToVoid(record)),
    ),
    modelWarning(model),
    !record.void && sample && isMoreThan(record, sample)
      ? [sampleBanner(sample), sampleCard(record, sample), scanHeading(record)]
      : view.banner,
    view.body,
    columns(
      div(
        { class: "stack" },
        !record.fractions && !record.void && labCard(record, model, labValues),
        checksCard(record, model),
      ),
      trailCard(record, path),
    ),
  ];
}

/** Whether anything but this scan has a say in the sample's verdict. */
const isMoreThan = (record, sample) =>
  sample.prediction_ids.length > 1 ||
  sample.verdict !== record.verdict ||
  [sample, ...sample.linked].some((each) => each.from_lab.length > 0);

const sampleBanner = (sample) =>
  banner(
    VERDICTS[sample.verdict] ?? (sample.status === "ok" ? NO_VERDICT : STATUSES[sample.status]),
    MEANINGS[sample.verdict] ?? t("No specification was set, so there is no pass or fail."),
    [
      p({ class: "sample" }, sampleName(sample)),
      sample.product && p(t("Product: {product}", sample)),
      holdLinks(sample),
    ],
    sample.reasons,
  );

function sampleCard(record, sample) {
  const ids = sample.prediction_ids;
  const scan = (id, at) =>
    id === record.id ? html.strong(at + 1) : link("record", { id }, at + 1);
  return card(
    t("The sample as a whole"),
    facts([
      !record.fractions && [t("Judged on"), reportedValues(sample)],
      ids.length > 1 && [
        t("Its scans"),
        ids.length > MOST_SCANS_LINKED ? ids.length : div({ class: "scans" }, ids.map(scan)),
      ],
    ]),
  );
}

const scanHeading = (record) => [
  actions(h2(t("This scan alone")), verdictBadge(record), badge(STATUSES[record.status])),
  record.adulteration && p(said(record.adulteration.summary)),
  record.reasons.length > 0 && caution(record.reasons.map((reason) => p(said(reason)))),
];

function labCard(record, model, { items, waiting }) {
  const open = targetsOf(model).filter(({ name }) => !items.some((each) => each.target === name));

  async function save(_, data) {
    const receipt = await post(
      "references",
      enteredValues(open, data, { prediction_id: record.id }),
    );
    const { skipped, withdrawn } = receipt;
    if (withdrawn > 0 || skipped.length > 0)
      tell(t("Not every value counts"), receiptView(receipt));
    else if (receipt.matched === receipt.items.length) toast(t("The lab value is saved."));
    redraw();
  }

  const values = [...items, ...waiting];
  const listed = [
    [t("Target"), (each) => each.target],
    [t("Lab value"), (each) => link("lab-value", { id: each.id }, each.value)],
    [t("Entered by"), (each) => each.entered_by],
    [t("State"), labState],
  ];
  return card(
    t("Lab values"),
    waiting.length > 0 && caution(t("A lab value may be this sample's, but does not count yet.")),
    values.length
      ? table(listed, values)
      : hint(t("The lab has given no value for this sample yet.")),
    may("enter_lab_values") &&
      open.length > 0 &&
      form(
        save,
        fieldRow(open.map((target) => valueField(target))),
        actions(submitButton(t("Save the lab value"))),
      ),
  );
}

function checksCard({ diagnostics }, { checks }) {
  const limit = (name, kind) => number(checks?.find((each) => each.name === name)?.[kind]);
  const listed = [
    [t("Check"), ([name]) => term(CHECKS, name)],
    [t("Score"), ([, score]) => number(score), "number"],
    [t("Suspect above"), ([name]) => limit(name, "suspect_above"), "number"],
    [t("Rejected above"), ([name]) => limit(name, "reject_above"), "number"],
  ];
  const scores = Object.entries(diagnostics);
  return scores.length > 0 && card(t("Diagnostics"), table(listed, scores));
}

function trailCard(record, path) {
  const { task, model, request, stream, linked, linked_id } = record;
  const versioned = (version) =>
    version == null ? t("None") : t("Version {version}", { version });
  const outcome = div({ class: "refusal", role: "status" });

  async function replay() {
    const { same, differences } = await get(`${path}/replay`);
    const differs = t("The replay differs in: {names}", { names: differences.join(", ") });
    fill(
      outcome,
      same ? notice(["good", "tick"], t("The replay gives the same result.")) : caution(differs),
    );
  }

  return card(
    t("Trail"),
    facts([
      [t("Received"), when(record.received_at)],
      record.measured_at && [t("Scanned"), when(record.measured_at)],
      [t("Sent by"), `${record.caller} (${record.source})`],
      [t("Instrument"), record.instrument_id],
      [t("Lot"), lotLink(record) || null],
      record.product && [t("Product"), record.product],
      record.claimed && [t("Claimed material"), record.claimed],
      stream && [t("Stream"), link("stream", { task, stream }, stream)],
      linked_id && [t("Linked record"), link("record", { id: linked_id }, t("Its identification"))],
      linked && [
        t("Linked record"),
        link("record", { id: linked.result.id }, t("Values from {task}", linked.model)),
      ],
      ...Object.entries(request.covariates ?? {}),
      ...Object.values(request.files ?? {}).map((file) => [t("File"), file.name]),
      [
        t("Model"),
        link("model", { task, version: model.version }, t("{task}, version {version}", model)),
      ],
      ["SHA-256", code(model.sha256)],
      [t("Specification"), versioned(record.specification)],
      [t("Correction"), versioned(record.correction)],
      record.calculated != null && [t("Calculated values"), versioned(record.calculated)],
      [t("Record"), a({ href: address(path), target: "_blank" }, code(record.id))],
    ]),
    request.values && form(replay, actions(button(t("Replay this record")))),
    outcome,
  );
}
