// This sitting: every drop of files since the tab was opened, and which of them are on show.
//
// A drop is {id, key, signature, task, at, label, fields}, and is pending until it has either a
// `problem` or `rows`. A row is a result's {id, name, outcome}; `unlisted` counts the outcomes of
// those that have no row. The results themselves are read from the service when they are shown.

import { Problem } from "../api.js";
import { t } from "../language.js";
import { recall, remember } from "../memory.js";
import { session } from "../session.js";

const MOST_DROPS = 100;
export const MOST_ROWS = 200;

/** Worst first, so that a pass on show never hides a failure further down. */
export const OUTCOMES = [
  "fail",
  "rejected",
  "suspect",
  "review",
  "unmatched",
  "measured",
  "pass",
  "void",
];

export function outcomeOf({ void: mark, verdict, status, predictions }) {
  if (mark) return "void";
  if (verdict === "fail") return "fail";
  if (status !== "ok") return status;
  const unmatched = Object.values(predictions ?? {}).some(
    ({ matches }) => matches && matches.length !== 1,
  );
  return verdict ?? (unmatched ? "unmatched" : "measured");
}

export const worstFirst = (a, b) => OUTCOMES.indexOf(a.outcome) - OUTCOMES.indexOf(b.outcome);
export const isPending = (drop) => !drop.problem && !drop.rows;

// Under the caller's name, so that the next key in this tab does not see them.
const STORE = `sitting.${session.name}`;

/** `drops` are newest first. `shown` are the ids of those on show, and `chosen` that of a result. */
export const sitting = recall(STORE, { drops: [], shown: [], chosen: null });

for (const drop of sitting.drops.filter(({ rows }) => !rows)) {
  drop.problem = new Problem(
    drop.problem ?? { cause: t("The page was closed before the answer came."), code: "no_answer" },
  );
}

const changes = new EventTarget();
export const onChange = (draw, signal) => changes.addEventListener("change", draw, { signal });

/** Stores the sitting, and has the page draw it. */
export function changed() {
  const drops = sitting.drops.map(({ problem, ...drop }) => ({
    ...drop,
    problem: problem && { ...problem, cause: problem.message },
  }));
  remember(STORE, { ...sitting, drops });
  changes.dispatchEvent(new Event("change"));
}

export const shownDrops = () => sitting.drops.filter(({ id }) => sitting.shown.includes(id));

export function show(drops) {
  Object.assign(sitting, { shown: drops.map(({ id }) => id), chosen: null });
  changed();
}

/** Clears the last verdict. A drop that is still under way stays on show, with its companions. */
export function makeWay() {
  const shown = shownDrops();
  show(shown.some(isPending) ? shown : []);
}

export function addDrop(about) {
  const id = crypto.getRandomValues(new Uint32Array(4)).join("-");
  const drop = { id, key: id, at: new Date().toISOString(), ...about };
  sitting.drops = [drop, ...sitting.drops].slice(0, MOST_DROPS);
  show([drop, ...shownDrops()]);
  return drop;
}

/** Keeps the worst of a reply's results as the drop's rows. */
export function setResults(drop, results) {
  const rows = results
    .map((each, index) => ({
      id: each.id,
      name: each.sample_id ?? `#${index + 1}`,
      outcome: outcomeOf(each),
    }))
    .sort(worstFirst);
  drop.rows = rows.slice(0, MOST_ROWS);
  drop.unlisted = countOutcomes(rows.slice(MOST_ROWS));
}

function countOutcomes(rows, counts = {}) {
  for (const { outcome } of rows) counts[outcome] = (counts[outcome] ?? 0) + 1;
  return counts;
}

/** How many of these drops' results have each outcome. */
export function outcomeCounts(drops) {
  const counts = countOutcomes(drops.flatMap(({ rows }) => rows ?? []));
  for (const [outcome, more] of drops.flatMap(({ unlisted }) => Object.entries(unlisted ?? {})))
    counts[outcome] = (counts[outcome] ?? 0) + more;
  return counts;
}
