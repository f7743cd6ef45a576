// Who changed what, when and why.

import { get } from "../api.js";
import { html } from "../dom.js";
import { t } from "../language.js";
import { tell } from "../parts/dialog.js";
import { action, filterMenu, orAll } from "../parts/forms.js";
import { card, hint, tabbedHeading, when } from "../parts/layout.js";
import { empty } from "../parts/notices.js";
import { pager, table } from "../parts/tables.js";
import { taskFilter } from "../parts/tasks.js";
import { ACTIONS, choices, term } from "../terms.js";

const { h3, pre } = html;

function showChange(change) {
  const state = (words, value) =>
    value != null && [h3(words), pre({ tabindex: 0 }, JSON.stringify(value, null, 2))];
  tell(term(ACTIONS, change.action), [
    state(t("Before"), change.before),
    state(t("After"), change.after),
  ]);
}

const COLUMNS = [
  [t("When"), (each) => when(each.at)],
  [t("Who"), (each) => each.actor],
  [
    t("What"),
    (each) => [
      action(term(ACTIONS, each.action), () => showChange(each), "link"),
      hint(each.subject),
    ],
  ],
  [t("Task"), (each) => each.task],
  [t("Reason"), (each) => each.reason, "prose"],
];

export async function auditPage({ task, action: kind, cursor }) {
  const [{ tasks }, { items, next }] = await Promise.all([
    get("tasks"),
    get("audit", { task, action: kind, cursor, limit: 50 }),
  ]);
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
    card(null, items.length ? table(COLUMNS, items) : nothing, pager(next)),
  ];
}
