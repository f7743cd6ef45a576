// Who changed what, when and why.

import { get } from "../api.js";
import { html } from "../dom.js";
import { t } from "../language.js";
import { ACTIONS, describeChange } from "../models/changes.js";
import { differencesTable, reasonText } from "../models/differences.js";
import { tell } from "../parts/dialog.js";
import { action, filterMenu, orAll } from "../parts/forms.js";
import { card, hint, tabbedHeading, when } from "../parts/layout.js";
import { empty } from "../parts/notices.js";
import { pager, table } from "../parts/tables.js";
import { taskFilter } from "../parts/tasks.js";
import { choices } from "../terms.js";

const MOST_LINES = 3;

/** The first few lines that differ, and the way to all of them. */
function fromAndTo({ title, rows }) {
  if (!rows.length) return null;
  const text = (from, to) => {
    if (from == null) return to;
    return to == null ? html.del(from) : `${from} → ${to}`;
  };
  const shown = rows.filter(([, from, to]) => from !== to).slice(0, MOST_LINES);
  return html.div(
    { class: "summary" },
    shown.map(([name, from, to]) => html.div(html.small(name), " ", text(from, to))),
    shown.length < rows.length &&
      action(
        t("Show all {count} lines", { count: rows.length }),
        () => tell(title, differencesTable(rows)),
        "link",
      ),
  );
}

const COLUMNS = [
  [t("When"), (each) => when(each.at)],
  [t("Who"), (each) => each.actor],
  [t("What"), (each) => [each.title, each.subject && hint(each.subject)], "subject"],
  [t("Task"), (each) => each.task],
  [t("From and to"), fromAndTo, "prose"],
  [t("Reason"), (each) => reasonText(each.actor, each.reason)],
];

export async function auditPage({ task, action: kind, cursor }) {
  const [{ tasks }, { items, next }] = await Promise.all([
    get("tasks"),
    get("audit", { task, action: kind, cursor, limit: 50 }),
  ]);
  const changes = items.map((each) => ({ ...each, ...describeChange(each) }));
  const nothing = empty(
    t("No changes here."),
    t(
      "Every change to a model, specification, correction, lab value or key is listed with its reason.",
    ),
  );
  return [
    tabbedHeading(
      "audit",
      taskFilter(tasks, task),
      filterMenu(t("What"), "action", orAll(choices(ACTIONS)), kind),
    ),
    card(null, changes.length ? table(COLUMNS, changes) : nothing, pager(next)),
  ];
}
