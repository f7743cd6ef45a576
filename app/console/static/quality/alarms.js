// Alarms in a list.

import { instrumentName } from "../format.js";
import { t } from "../language.js";
import { badge } from "../parts/badges.js";
import { hint, link, when } from "../parts/layout.js";
import { table } from "../parts/tables.js";
import { ALARM_STATES, rulesText } from "./terms.js";

export const alarmLink = (id) => link("alarm", { id }, t("Alarm {id}", { id }));

/** The chart that raised it, with the results from before any correction. */
export function chartLink({ chart, task, version, target, instrument_id, sample_id }) {
  const query = { task, version, instrument_id };
  if (chart === "spectra") return link("drift", query, t("Drift"));
  if (chart === "lab")
    return link("quality", { ...query, target, corrections: "all" }, t("Against the lab"));
  return link("check-samples", query, t("Check sample {sample_id}", { sample_id }));
}

/** `tasks` adds a column for a list that spans them, and `brief` leaves out the details. */
export const alarmTable = (alarms, { tasks = false, brief = false } = {}) =>
  table(
    [
      [t("Alarm"), (each) => alarmLink(each.id), "tight"],
      [t("State"), (each) => badge(ALARM_STATES[each.state])],
      tasks && [t("Task"), (each) => each.task],
      [t("Instrument"), (each) => instrumentName(each.instrument_id)],
      [t("Cause"), (each) => [rulesText(each.rules), each.target && hint(each.target)], "prose"],
      !brief && [t("Chart"), chartLink],
      !brief && [t("Version"), (each) => each.version, "number"],
      !brief && [t("Onset"), (each) => when(each.onset)],
    ],
    alarms,
  );
