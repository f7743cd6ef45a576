// The times that a control chart called for action.

import { get } from "../api.js";
import { t } from "../language.js";
import { modelWarning } from "../parts/badges.js";
import { rulesText } from "../parts/control.js";
import { card, link, recordLink, tabbedHeading, when } from "../parts/layout.js";
import { empty } from "../parts/notices.js";
import { pager, table } from "../parts/tables.js";
import { chooseTask } from "../parts/tasks.js";

const chartLink = ({ chart, task, target, instrument_id }) =>
  chart === "lab"
    ? link("quality", { task, target, instrument_id }, t("Against the lab"))
    : link("check-samples", { task }, t("Check samples"));

const COLUMNS = [
  [t("Raised"), (each) => when(each.raised_at)],
  [t("Chart"), chartLink, "wide-only"],
  [t("Target"), (each) => each.target],
  [t("Instrument"), (each) => each.instrument_id],
  [t("Sample"), (each) => recordLink(each.record_id, each.sample_id)],
  [t("Cause"), (each) => rulesText(each.rules), "prose"],
];

export async function alarmsPage({ task, cursor }) {
  const { model, picker } = await chooseTask(task);
  const { items, next } = await get("alarms", { task: model.task, cursor, limit: 50 });
  const nothing = empty(
    t("No alarms."),
    t("An alarm needs lab values or a check sample. Keep them coming."),
  );
  return [
    tabbedHeading("alarms", picker),
    modelWarning(model),
    card(null, items.length ? table(COLUMNS, items) : nothing, pager(next)),
  ];
}
