// One result, with its lab values and everything that made it.

import { address, get, post, taskPath } from "../api.js";
import { fill, html } from "../dom.js";
import { number } from "../format.js";
import { t } from "../language.js";
import { redraw } from "../navigation.js";
import { badge, modelWarning } from "../parts/badges.js";
import { fieldRow, form, submitButton } from "../parts/forms.js";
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
import { enteredValues, labState, valueField } from "../results/lab-entry.js";
import { resultSummary } from "../results/predictions.js";
import { resultView } from "../results/view.js";
import { may } from "../session.js";
import { CHECKS, term, VERDICTS } from "../terms.js";

const { a, button, code, div } = html;

export async function recordPage({ id = "-" }) {
  const path = `predictions/${encodeURIComponent(id)}`;
  const [record, labValues] = await Promise.all([get(path), get(`${path}/references`)]);
  const [{ model, content }, sample] = await Promise.all([
    resultView(record, record.model),
    sampleOf(record),
  ]);
  return [
    crumb(t("Results"), "history"),
    heading(record.sample_id || t("Unnamed sample")),
    modelWarning(model),
    content,
    columns(
      div(
        { class: "stack" },
        !record.fractions && labCard(record, model, labValues.items),
        replicatesCard(record, sample),
        checksCard(record, model),
      ),
      trailCard(record, path),
    ),
  ];
}

/** The sample that this scan is a replicate of, where that is known. */
async function sampleOf({ id, task, sample_id, lot, fractions }) {
  if (!sample_id || fractions) return null;
  const found = await get(taskPath(task, "/samples"), { sample_id, lot }).catch(() => null);
  return found?.items.find((each) => each.prediction_ids.includes(id));
}

function labCard(record, model, values) {
  const open = (model.targets ?? []).filter(
    ({ name }) => !values.some((each) => each.target === name),
  );
  const waiting = div({ class: "refusal" });

  async function save(_, data) {
    const { items } = await post(
      "references",
      enteredValues(open, data, { prediction_id: record.id }),
    );
    const held = items.find((each) => each.state === "ambiguous");
    if (held)
      return fill(
        waiting,
        caution(labState(held), link("lab-value", { id: held.id }, t("Settle it"))),
      );
    toast(t("The lab value is saved."));
    redraw();
  }

  const listed = [
    [t("Target"), (each) => each.target],
    [t("Lab value"), (each) => link("lab-value", { id: each.id }, each.value)],
    [t("Entered by"), (each) => each.entered_by],
    [t("State"), labState],
  ];
  return card(
    t("Lab values"),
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
    waiting,
  );
}

function replicatesCard({ task, sample_id, lot }, sample) {
  const scans = sample?.prediction_ids.length;
  if (!(scans > 1)) return null;
  return card(
    t("The sample as a whole"),
    facts([
      [t("Scans"), link("history", { task, sample_id, lot }, scans)],
      [t("Combined result"), resultSummary(sample)],
      [t("Verdict"), badge(VERDICTS[sample.verdict])],
    ]),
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
  const { task, lot, model, request } = record;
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
      [t("Lot"), lot && link("lot", { task, lot }, lot)],
      ...Object.entries(request.covariates ?? {}),
      ...Object.values(request.files ?? {}).map((file) => [t("File"), file.name]),
      [
        t("Model"),
        link("model", { task, version: model.version }, t("{task}, version {version}", model)),
      ],
      ["SHA-256", code(model.sha256)],
      [t("Specification"), versioned(record.specification)],
      [t("Correction"), versioned(record.correction)],
      [t("Record"), a({ href: address(path), target: "_blank" }, code(record.id))],
    ]),
    !record.fractions && form(replay, actions(button(t("Replay this record")))),
    outcome,
  );
}
