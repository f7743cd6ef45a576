// The times that a control chart, or the spectra themselves, called for action.

import { get } from "../api.js";
import { t } from "../language.js";
import { modelWarning } from "../parts/badges.js";
import { filterMenu, orAll } from "../parts/forms.js";
import { card, hint, tabbedHeading } from "../parts/layout.js";
import { empty } from "../parts/notices.js";
import { pager } from "../parts/tables.js";
import { chooseTask } from "../parts/tasks.js";
import { alarmTable } from "../quality/alarms.js";
import { ALARM_STATES } from "../quality/terms.js";
import { choices } from "../terms.js";

export async function alarmsPage({ task, state, cursor }) {
  const { model, picker } = await chooseTask(task);
  const { items, next } = await get("alarms", { task: model.task, state, cursor, limit: 50 });
  const nothing = empty(
    state ? t("No alarm is in this state.") : t("No alarms."),
    t("Some faults show only in lab values or a check sample. Keep them coming."),
  );
  return [
    tabbedHeading(
      "alarms",
      picker,
      filterMenu(t("State"), "state", orAll(choices(ALARM_STATES)), state),
    ),
    modelWarning(model),
    card(null, items.length ? alarmTable(items) : nothing, pager(next)),
    hint(t("While an alarm is open, its instrument's results since the onset pass no lot.")),
  ];
}
