// Measurements that could not be read.

import { get } from "../api.js";
import { said, t } from "../language.js";
import { card, tabbedHeading, when } from "../parts/layout.js";
import { empty } from "../parts/notices.js";
import { pager, table } from "../parts/tables.js";
import { taskFilter } from "../parts/tasks.js";

const COLUMNS = [
  [t("Received"), (each) => when(each.received_at)],
  [t("Task"), (each) => each.task],
  [t("Sent by"), (each) => each.caller],
  ["HTTP", (each) => each.http_status],
  [t("Cause"), (each) => said(each.cause), "prose"],
];

export async function refusalsPage({ task, cursor }) {
  const [{ tasks }, { items, next }] = await Promise.all([
    get("tasks"),
    get("refusals", { task, cursor, limit: 50 }),
  ]);
  const nothing = empty(
    t("Nothing has been refused."),
    t("If an instrument's results go missing, look here for the cause."),
  );
  return [
    tabbedHeading("refusals", taskFilter(tasks, task)),
    card(null, items.length ? table(COLUMNS, items) : nothing, pager(next)),
  ];
}
