// How each instrument's spectra move away from the calibration, with no lab value needed.

import { get, taskPath } from "../api.js";
import { driftChart } from "../charts/drift.js";
import { instrumentName, number } from "../format.js";
import { said, t } from "../language.js";
import { badge } from "../parts/badges.js";
import { card, columns, folded, hint, link, tabbedHeading } from "../parts/layout.js";
import { caution, empty, notice } from "../parts/notices.js";
import { table } from "../parts/tables.js";
import { knownNames } from "../parts/tasks.js";
import { alarmLink } from "../quality/alarms.js";
import { chooseVersion, nameFilter } from "../quality/filters.js";
import { CHART_STATES, worstFirst } from "../quality/terms.js";
import { CHECKS, term } from "../terms.js";

export async function driftPage(query) {
  const { model, pickers, warnings } = await chooseVersion(query);
  const { task, version } = model;
  const { instrument_id } = query;
  const [drift, names] = await Promise.all([
    get(taskPath(task, "/drift"), { version, instrument_id }),
    knownNames(task),
  ]);
  return [
    tabbedHeading(
      "drift",
      pickers,
      nameFilter(t("Instrument"), "instrument_id", names.instruments, instrument_id),
    ),
    warnings,
    drift.watched
      ? hint(
          t("Each instrument's latest samples are watched together, and a drift raises an alarm."),
        )
      : caution(
          t("A slight drift raises no alarm under this version."),
          " ",
          drift.note && said(drift.note),
        ),
    drift.instruments.length
      ? [
          columns(drift.instruments.sort(worstFirst).map((each) => instrumentCard(each, drift))),
          hint(
            t(
              "Each day's median score of the checks nearest their limits. A steady rise means that the instrument or the product is changing.",
            ),
          ),
        ]
      : empty(
          t("Version {version} has measured nothing yet.", model),
          t("Name the instrument with each scan, and each gets a chart here."),
        ),
  ];
}

function instrumentCard(instrument, { task, limits }) {
  const { instrument_id, checks_at_fault, state, days, alarm } = instrument;
  const listed = [
    [t("Day"), (each) => each.day, "tight"],
    [t("Scans sampled"), (each) => each.scans, "number"],
    [t("Suspect"), (each) => each.suspect, "number"],
    [t("Rejected"), (each) => each.rejected, "number"],
    ...Object.keys(limits).map((check) => [
      term(CHECKS, check),
      (each) => number(each.diagnostics[check], 2),
      "number",
    ]),
  ];
  const checks = checks_at_fault.map((check) => term(CHECKS, check)).join(", ");
  return card(
    [instrumentName(instrument_id), badge(CHART_STATES[state])],
    alarm != null &&
      notice(["bad", "warning"], t("The spectra have drifted"), " · ", alarmLink(alarm)),
    days.length > 0 && driftChart(instrument, limits),
    checks !== "" && caution(t("Rising or past the limit: {checks}", { checks })),
    hint(
      link(
        "history",
        { task, instrument_id },
        t("Suspect or rejected: {recent_not_ok} of the latest {recent_scans} scans", instrument),
      ),
    ),
    folded(t("The days as a table"), table(listed, [...days].reverse())),
  );
}
