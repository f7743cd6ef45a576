// Tables, and the links between their pages.

import { html } from "../dom.js";
import { NONE } from "../format.js";
import { t } from "../language.js";
import { here, withFilters } from "../navigation.js";
import { actions, buttonLink } from "./layout.js";

const { div, tbody, td, th, thead, tr } = html;

/** A column is [heading, item => content, class]. A false one is left out. */
export function table(columns, items) {
  const heads = columns
    .filter(Boolean)
    .map(([words, , kind]) => th({ scope: "col", class: kind }, words));
  return div(
    { class: "table" },
    html.table(thead(tr(heads)), tbody(items.map((item) => row(columns, item)))),
  );
}

const row = (columns, item) =>
  tr(
    columns.filter(Boolean).map(([words, cell, kind]) =>
      // A phone shows each cell under its column's heading.
      td(
        { class: kind, "data-label": words instanceof Node ? words.textContent : words },
        cell(item) ?? NONE,
      ),
    ),
  );

export function pager(next) {
  const { cursor } = here().query;
  if (!cursor && next == null) return null;
  return actions(
    cursor && buttonLink(withFilters({}), t("Newest")),
    next != null && buttonLink(withFilters({ cursor: next }), t("Older")),
  );
}
