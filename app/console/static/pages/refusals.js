// Measurements that could not be read, newest first, and as they arrive.

import { get, send } from "../api.js";
import { html } from "../dom.js";
import { liveList } from "../history/refreshing.js";
import { said, t } from "../language.js";
import { hint, tabbedHeading, when } from "../parts/layout.js";
import { empty } from "../parts/notices.js";
import { pager, table } from "../parts/tables.js";
import { taskFilter } from "../parts/tasks.js";

const COLUMNS = [
  [t("Received"), (each) => when(each.received_at)],
  [t("Task"), (each) => each.task],
  [t("Instrument"), (each) => each.instrument_id],
  [t("Sample"), (each) => each.sample_id],
  [t("Lot"), (each) => each.lot],
  [t("Sent by"), (each) => [html.p(each.caller), hint(`HTTP ${each.http_status}`)]],
  [t("Cause"), ({ cause, fix }) => [html.p(said(cause)), fix && hint(said(fix))], "prose"],
];

const draw = ({ items, next }) => [
  items.length
    ? table(COLUMNS, items)
    : empty(
        t("Nothing has been refused."),
        t("If an instrument's results go missing, look here for the cause."),
      ),
  pager(next),
];

export async function refusalsPage({ task, cursor }, signal) {
  const read = (options) =>
    send("GET", "refusals", { query: { task, cursor, limit: 50 }, ...options });
  const [{ tasks }, first] = await Promise.all([get("tasks"), read()]);
  const { control, list } = liveList({ first, read, draw, signal, follows: !cursor });
  return [tabbedHeading("refusals", control, taskFilter(tasks, task)), list];
}
