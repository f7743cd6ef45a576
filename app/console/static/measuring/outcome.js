// The drops that are on show: those under way, those refused, and the results, worst first.

import { get } from "../api.js";
import { html } from "../dom.js";
import { count, number } from "../format.js";
import { said, t } from "../language.js";
import { pageAddress } from "../navigation.js";
import { badge } from "../parts/badges.js";
import { action } from "../parts/forms.js";
import { actions, buttonLink, card, hint } from "../parts/layout.js";
import { caution, notice, progress } from "../parts/notices.js";
import { table } from "../parts/tables.js";
import { resultSummary } from "../results/predictions.js";
import { verdictBadge } from "../results/verdict.js";
import { PATIENCE, resultView } from "../results/view.js";
import { askToVoid, askToVoidAll, mayVoid } from "../results/void.js";
import { may } from "../session.js";
import { FIELD_NAMES, STATUSES } from "../terms.js";
import { outcomeTallies } from "./drop-list.js";
import { refusalView } from "./refusals.js";
import { listing, replies, uploads } from "./sending.js";
import { changed, isPending, outcomeCounts, outcomeOf, sitting, worstFirst } from "./sitting.js";

const { dd, div, dl, dt, p } = html;
const IDS_A_REQUEST = 100;

/** All but the results, which take a moment to read. `again` is as for `refusalView`. */
export const statesOf = (drops, again) => [
  drops
    .filter(isPending)
    .map((drop) => card(null, uploads.get(drop)?.bar ?? progress(t("Measuring {label}…", drop)))),
  drops.filter(({ problem }) => problem).map((drop) => refusalView(drop, again)),
];

export async function resultsOf(drops) {
  const rows = await withRecords(drops.flatMap(({ rows }) => rows ?? []));
  if (!rows.length) return [];
  const chosen = rows.find(({ id }) => id === sitting.chosen) ?? rows[0];
  const { record } = chosen;
  const { banner, body } = await resultView(record, record.model);
  const notes = drops.flatMap(({ notes }) => notes ?? []);
  const buttons = [
    may("read") && buttonLink(pageAddress("record", { id: record.id }), t("Open the record")),
    mayVoid(record) && action(t("Void this scan"), () => askToVoid(record, changed)),
  ];
  return [
    rows.length > 1 && listCard(drops, rows, chosen),
    banner,
    rejectedInLots(rows.map((each) => each.record)),
    div({ class: "used" }, usedFacts(record), actions(buttons)),
    notes.length > 0 &&
      notice(
        ["info", "query"],
        notes.map((note) => p(said(note))),
      ),
    body,
  ];
}

/** The rows with their records, which say what each scan was stored under, and if it is void. */
async function withRecords(rows) {
  const records = {};
  try {
    for (let at = 0; at < rows.length; at += IDS_A_REQUEST) {
      const ids = rows.slice(at, at + IDS_A_REQUEST).map(({ id }) => ["id", id]);
      Object.assign(
        records,
        await get(`/console/records?${new URLSearchParams(ids)}`, {}, PATIENCE),
      );
    }
  } catch (error) {
    if (!rows.every(({ id }) => replies.has(id))) throw error;
  }
  for (const row of rows) if (records[row.id]) row.outcome = outcomeOf(records[row.id]);
  return rows
    .map((row) => ({ ...row, record: records[row.id] ?? replies.get(row.id) }))
    .filter(({ record }) => record)
    .sort(worstFirst);
}

function usedFacts(record) {
  if (!record.request) return caution(t("The lot and instrument of this scan could not be read."));
  const covariates = { ...record.covariates, ...record.request.covariates };
  const used = [
    [t("Task"), record.task],
    ...["lot", "product", "instrument_id"].map((name) => [
      FIELD_NAMES[name],
      record[name] ?? t("None"),
    ]),
    ...Object.entries(covariates).map(([name, value]) => [name, number(value, 6)]),
  ];
  return dl(used.map(([name, value]) => div(dt(name), dd(value))));
}

function rejectedInLots(records) {
  const joined = records.filter((each) => each.lot && outcomeOf(each) === "rejected");
  const lots = listing([...new Set(joined.map(({ lot }) => lot))]);
  if (!joined.length) return null;
  return caution(
    joined.length === 1
      ? t("A rejected scan has joined the lot {lots}.", { lots })
      : t("{count} rejected scans have joined the lot {lots}.", { lots, count: joined.length }),
    " ",
    t("That can keep the lot from passing. Void a scan that was a mistake, such as a wrong file."),
  );
}

function listCard(drops, rows, chosen) {
  const counts = outcomeCounts(drops);
  const total = Object.values(counts).reduce((a, b) => a + b);
  function chooser(row) {
    const button = action(
      row.name,
      () => {
        sitting.chosen = row.id;
        changed();
      },
      "link",
    );
    button.setAttribute("aria-pressed", row === chosen);
    button.name = row.id;
    return button;
  }
  const varies = (name) => rows.some(({ record }) => record[name] !== chosen.record[name]);
  const list = table(
    [
      [t("Sample"), chooser],
      [t("Result"), ({ record }) => resultSummary(record)],
      ...["lot", "product", "instrument_id"]
        .filter(varies)
        .map((name) => [FIELD_NAMES[name], ({ record }) => record[name]]),
      [t("Spectrum"), ({ record }) => badge(STATUSES[record.status])],
      [t("Verdict"), ({ record }) => verdictBadge(record)],
    ],
    rows,
  );
  list.classList.toggle("short", rows.length > 4);
  const voidable = rows.map(({ record }) => record).filter(mayVoid);
  const isWhole = total === rows.length;
  return card(
    [
      t("{count} results, worst first", { count: count(total) }),
      outcomeTallies(counts),
      isWhole &&
        voidable.length > 1 &&
        action(t("Void all"), () => askToVoidAll(voidable, changed)),
    ],
    list,
    !isWhole &&
      hint(t("The first {count} are listed. History has them all.", { count: rows.length })),
  );
}
