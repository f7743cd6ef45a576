// One alarm: what raised it, which results it holds, and what to do about it.

import { get, post, taskPath } from "../api.js";
import { spectrumChart } from "../charts/spectrum.js";
import { html } from "../dom.js";
import { axisUnit, instrumentName, localTime, number, span, withUnit } from "../format.js";
import { t } from "../language.js";
import { reasonText } from "../models/differences.js";
import { pageAddress } from "../navigation.js";
import { badge, modelWarning } from "../parts/badges.js";
import { askForChange } from "../parts/dialog.js";
import { action } from "../parts/forms.js";
import {
  buttonLink,
  card,
  columns,
  crumb,
  facts,
  heading,
  hint,
  link,
  recordLink,
  when,
} from "../parts/layout.js";
import { caution, notice } from "../parts/notices.js";
import { table } from "../parts/tables.js";
import { adviceCard } from "../quality/advice.js";
import { chartLink } from "../quality/alarms.js";
import { ALARM_STATES, CLOSED_WITH, rulesText } from "../quality/terms.js";
import { may } from "../session.js";
import { term } from "../terms.js";

export async function alarmPage({ id = "0" }) {
  const alarm = await get(`alarms/${encodeURIComponent(id)}`);
  const { task, version, drift } = alarm;
  // An alarm outlives its version's folder.
  const model = await get(taskPath(task), { version }).catch(() => null);
  const isOpen = alarm.state === "open";
  return [
    crumb(t("Alarms"), "alarms", { task }),
    heading(
      t("Alarm {id}", alarm),
      isOpen && may("administer") && action(t("Close the alarm"), () => close(alarm)),
    ),
    model && modelWarning(model),
    effect(alarm),
    columns(aboutCard(alarm), drift && driftCard(drift, model)),
    drift && samplesCard(alarm),
    isOpen && adviceCard(task, { alarm: alarm.id, instrument_id: alarm.instrument_id ?? "" }),
  ];
}

const extent = ({ instrument_id, onset }) => ({
  instrument: instrumentName(instrument_id),
  onset: localTime(onset),
});

function effect(alarm) {
  if (alarm.state === "open") {
    return notice(
      ["bad", "warning"],
      html.strong(t("Results of {instrument} since {onset} pass no lot.", extent(alarm))),
      alarm.drift && html.p(t("Its new results are suspect, and their intervals are widened.")),
    );
  }
  if (alarm.closed_with !== "correction")
    return notice(["plain", "tick"], t("This alarm holds no results any more."));
  return caution(
    t(
      "Results of {instrument} from {onset} until the correction are known to be off. Their lots stay held until a person decides them.",
      extent(alarm),
    ),
  );
}

const aboutCard = (alarm) =>
  card(
    [rulesText(alarm.rules), badge(ALARM_STATES[alarm.state])],
    facts([
      [
        t("Model"),
        link(
          "model",
          { task: alarm.task, version: alarm.version },
          t("{task}, version {version}", alarm),
        ),
      ],
      [t("Instrument"), instrumentName(alarm.instrument_id)],
      alarm.target && [t("Target"), alarm.target],
      [t("Chart"), chartLink(alarm)],
      [t("Onset"), when(alarm.onset)],
      [t("Raised"), when(alarm.raised_at)],
      [t("Sample"), recordLink(alarm.record_id, alarm.sample_id)],
      ...(alarm.state === "open"
        ? []
        : [
            [t("Ended"), when(alarm.closed_at)],
            alarm.closed_with && [t("Closed by"), term(CLOSED_WITH, alarm.closed_with)],
            [t("Who"), alarm.closed_by],
            [t("Reason"), reasonText(alarm.closed_by, alarm.closed_reason)],
          ]),
    ]),
  );

function driftCard({ bands, offsets }, model) {
  const unit = (name) => model?.targets.find((each) => each.name === name)?.unit;
  const ranges = bands
    .map((band) => band.map((end) => number(end, 4)))
    .map(([low, high]) => (low === high ? low : span(low, high)))
    .join(", ");
  return card(
    t("What has moved"),
    facts([
      bands.length > 0 && [t("Bands"), withUnit(ranges, axisUnit(model?.axis_unit))],
      ...Object.entries(offsets).map(([name, offset]) => [
        name,
        t("May be off by {size}", { size: withUnit(number(offset, 2), unit(name)) }),
      ]),
    ]),
    Object.keys(offsets).length > 0 &&
      hint(
        t(
          "The true error can be larger: a drift that looks like a change in the product shows only in lab values.",
        ),
      ),
    model && spectrumChart(model, null, bands),
  );
}

const samplesCard = ({ task, drift, state }) =>
  card(
    [t("Samples for the lab"), buttonLink(pageAddress("lab-values", { task }), t("Lab values"))],
    state === "open" &&
      hint(t("If the lab's values for these agree with the results, the alarm closes by itself.")),
    table(
      [
        [t("Sample"), (each) => recordLink(each.record_id, each.sample_id)],
        [t("Lot"), ({ lot }) => lot && link("lot", { task, lot }, lot)],
        [t("Scanned"), (each) => when(each.measured_at)],
      ],
      drift.samples_for_lab,
    ),
  );

const close = (alarm) =>
  askForChange({
    title: t("Close alarm {id}", alarm),
    content: [
      caution(
        t(
          "You are deciding that the results of {instrument} since {onset} are right, so their lots can pass. If they are off, correct the instrument instead.",
          extent(alarm),
        ),
      ),
      alarm.drift && hint(t("The instrument's spectra, as they are now, become the new normal.")),
    ],
    confirm: t("Close the alarm"),
    done: t("The alarm is closed."),
    submit: ({ reason }) => post(`alarms/${alarm.id}/close`, { reason }),
  });
