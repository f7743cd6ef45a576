// Recent lots, and one lot with its certificate.

import { address, get, taskPath } from "../api.js";
import { html } from "../dom.js";
import { count, named, number } from "../format.js";
import { t } from "../language.js";
import { go, pageAddress } from "../navigation.js";
import { badge, isSimulated, modelWarning, simulatedBadge } from "../parts/badges.js";
import { field, form, submitButton, textInput } from "../parts/forms.js";
import {
  actions,
  buttonLink,
  card,
  columns,
  crumb,
  facts,
  heading,
  hint,
  link,
  recordLink,
  tabbedHeading,
  when,
} from "../parts/layout.js";
import { empty } from "../parts/notices.js";
import { table } from "../parts/tables.js";
import { chooseTask } from "../parts/tasks.js";
import { tallies } from "../results/batch.js";
import { resultSummary, shareBars } from "../results/predictions.js";
import { banner } from "../results/verdict.js";
import { STATUSES, VERDICTS } from "../terms.js";

const MEANINGS = {
  pass: t("Every sample passes."),
  fail: t("At least one sample fails."),
  review: t("No sample fails, but not every sample passes."),
};

const certificate = (task, lot, kind) =>
  html.a(
    { class: kind, href: address(taskPath(task, "/lots/certificate"), { lot }), target: "_blank" },
    t("Certificate"),
  );

export async function lotsPage(query) {
  const { model, picker } = await chooseTask(query.task);
  const { task } = model;
  const { items } = await get(taskPath(task, "/lots"));
  const listed = [
    [t("Recent lot"), ({ lot }) => link("lot", { task, lot }, lot)],
    [t("Last scan"), (each) => when(each.last_measured_at)],
    [t("To print"), ({ lot }) => certificate(task, lot)],
  ];
  return [
    tabbedHeading("lots", picker),
    modelWarning(model),
    form(
      ({ lot }) => go(pageAddress("lot", { task, lot })),
      html.div(
        { class: "filters" },
        field(t("Any lot, by name"), textInput("lot", { required: true })),
        actions(submitButton(t("Open"))),
      ),
    ),
    card(
      null,
      items.length
        ? table(listed, items)
        : empty(
            t("No recent lots."),
            t("Name the lot when you measure, and its samples are gathered here."),
          ),
    ),
  ];
}

export async function lotPage({ task = "-", lot: name }) {
  const lot = await get(taskPath(task, "/lots/summary"), { lot: name });
  const simulated = lot.models.find(isSimulated);
  const samples = [
    [t("Scanned"), (each) => when(each.measured_at)],
    [t("Sample"), (each) => recordLink(each.prediction_ids[0], each.sample_id)],
    [t("Scans"), (each) => each.prediction_ids.length, "number"],
    [t("Result"), resultSummary],
    [t("Spectrum"), (each) => badge(STATUSES[each.status])],
    [t("Verdict"), (each) => badge(VERDICTS[each.verdict])],
  ];
  return [
    crumb(t("Lots"), "lots", { task }),
    heading(
      t("Lot {lot}", lot),
      buttonLink(address("export", { task, lot: name }), t("Export CSV")),
      certificate(task, name, "button primary"),
    ),
    simulated && modelWarning(simulated),
    banner(
      VERDICTS[lot.verdict] ?? [t("No verdict"), "info", "dash"],
      MEANINGS[lot.verdict] ?? t("No specification was set, so there is no pass or fail."),
      tallies(VERDICTS, lot.verdicts),
    ),
    columns(summaryCard(lot), aboutCard(lot)),
    card(
      t("Samples in this lot"),
      lot.samples.length < lot.sample_count &&
        hint(
          t("{count} are listed, those that did not pass before all others.", {
            count: lot.samples.length,
          }),
        ),
      table(samples, lot.samples),
    ),
  ];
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
      [t("First scan"), when(lot.first_measured_at)],
      [t("Last scan"), when(lot.last_measured_at)],
      [t("Instruments"), lot.instrument_ids.join(", ") || null],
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
