// What became of every row and value that the lab sent.

import { html } from "../dom.js";
import { count } from "../format.js";
import { said, t } from "../language.js";
import { badge } from "../parts/badges.js";
import { actions, hint, link } from "../parts/layout.js";
import { caution, notice } from "../parts/notices.js";
import { table } from "../parts/tables.js";
import { LAB_STATES, NEED_A_PERSON } from "./terms.js";

const SKIPPED = [
  [t("Skipped"), (each) => said(each.where) || null],
  [t("Cause"), (each) => said(each.cause), "prose"],
];

export function receiptView(receipt) {
  const { rows, stored, duplicates, skipped, items } = receipt;
  const ignored = receipt.ignored_columns.join(", ");
  const isWhole = items.length > 0 && receipt.matched === items.length && !skipped.length;
  const skippedTable = skipped.length > 0 && table(SKIPPED, skipped);
  if (skippedTable) skippedTable.classList.toggle("short", skipped.length > 5);
  return [
    notice(
      isWhole ? ["good", "tick"] : ["doubt", "warning"],
      rows != null && [t("Rows read: {rows}.", { rows: count(rows) }), " "],
      t("Values stored: {stored}. Already there: {duplicates}. Skipped: {skipped}.", {
        stored: count(stored),
        duplicates: count(duplicates),
        skipped: count(skipped.length),
      }),
    ),
    actions(stateLinks(items)),
    items.some(({ state }) => NEED_A_PERSON.includes(state)) &&
      hint(
        t(
          "Values that are ambiguous or to be confirmed do not count until someone opens and settles them.",
        ),
      ),
    receipt.withdrawn > 0 && hint(t("A withdrawn value stays withdrawn. Open it to restore it.")),
    ignored !== "" &&
      caution(t("These columns name no target, and were left out: {ignored}", { ignored })),
    receipt.notes.map((note) => hint(said(note))),
    skippedTable && html.div(skippedTable),
  ];
}

/** How many values are in each state. A table may hold several tasks' values. */
function stateLinks(values) {
  const tasks = [...new Set(values.map((each) => each.task))];
  return tasks.flatMap((task) =>
    Object.entries(LAB_STATES).map(([state, [words, ...look]]) => {
      const own = values.filter((each) => each.task === task && each.state === state);
      const text = `${tasks.length > 1 ? `${task}: ` : ""}${words} ${count(own.length)}`;
      return own.length > 0 && link("lab-values", { task, state }, badge([text, ...look]));
    }),
  );
}
