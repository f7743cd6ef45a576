// The audit trail's entries in people's words.

import { count, instrumentName, localTime, number, percent } from "../format.js";
import { LAB_STATES } from "../history/terms.js";
import { t } from "../language.js";
import { link, recordLink } from "../parts/layout.js";
import { alarmLink } from "../quality/alarms.js";
import { ALARM_STATES, CLOSED_WITH, INSTRUMENT_STATES, stateWords } from "../quality/terms.js";
import { ROLES, term, VERDICTS } from "../terms.js";
import { sideBySide } from "./differences.js";
import {
  calculatedLines,
  correctionLines,
  given,
  monitoringLines,
  routingLines,
  specificationLines,
  webhookLines,
} from "./lines.js";
import { carriedText } from "./versions.js";

export const ACTIONS = {
  "model.add": t("Version added"),
  "model.promote": t("Model promoted"),
  "model.rollback": t("Model rolled back"),
  "model.take_over": t("Simulated model replaced"),
  "model.found": t("Version found serving"),
  "model.confirm": t("Serving version confirmed"),
  "unit.set": t("Unit changed"),
  "specification.set": t("Specification set"),
  "specification.withdraw": t("Specification withdrawn"),
  "calculated.set": t("Calculated values changed"),
  "calculated.withdraw": t("Last calculated value withdrawn"),
  "routing.set": t("Routes set"),
  "routing.withdraw": t("Routes withdrawn"),
  "instrument.set": t("Instrument decided"),
  "instrument.withdraw": t("Instrument's decision withdrawn"),
  "correction.set": t("Correction set"),
  "correction.withdraw": t("Correction withdrawn"),
  "monitoring.set": t("Monitoring set"),
  "streams.set": t("Streams' settings changed"),
  "alarm.close": t("Alarm closed"),
  "alarm.retract": t("Alarm retracted"),
  "alarm.reopen": t("Alarm reopened"),
  "spectral_drift.set": t("Intervals widened for drift"),
  "spectral_drift.withdraw": t("Intervals no longer widened"),
  "lab_value.enter": t("Lab values entered"),
  "lab_value.settle": t("Lab value settled"),
  "lab_value.confirm": t("Lab value confirmed"),
  "lab_value.amend": t("Lab value amended"),
  "lab_value.withdraw": t("Lab value withdrawn"),
  "lab_value.restore": t("Lab value restored"),
  "scan.void": t("Scan voided"),
  "lot.release": t("Lot released"),
  "lot.reject": t("Lot rejected"),
  "key.create": t("Key created"),
  "key.revoke": t("Key revoked"),
  "webhook.set": t("Webhook set"),
  "webhook.withdraw": t("Webhook withdrawn"),
  "history.archive": t("History archived"),
};

const LOT_DECISIONS = { release: t("Lot released"), reject: t("Lot rejected") };
const TRAINED_ON = { measured: t("Measured data"), simulated: t("Simulated") };

const seconds = (value) => t("{value} s", { value });

const modelLines = ({ version, recipe, trained_on, fit_for_use, corrections, sha256 }) =>
  given(
    [t("Version"), version],
    ...Object.entries(corrections ?? {}).map(([id, outcome]) => [
      instrumentName(id),
      carriedText(outcome),
    ]),
    [t("Recipe"), recipe],
    [t("Trained on"), trained_on && term(TRAINED_ON, trained_on)],
    [t("Fitness"), fit_for_use === false ? t("Not fit for use") : null],
    ["SHA-256", sha256?.slice(0, 12)],
  );

const unitLines = ({ unit, sizes }) => [
  [t("Unit"), unit],
  ...Object.entries(sizes)
    .filter(([other]) => other !== unit)
    .map(([other, size]) => [`1 ${other}`, `${number(size, 12)} ${unit}`]),
];

const streamLines = ({ window_seconds, max_rejected, delay_seconds, delays, keep_spectra_days }) =>
  given(
    [t("Averaged over"), seconds(window_seconds)],
    [t("Most rejected scans"), percent(max_rejected, 0)],
    [t("Delay"), seconds(delay_seconds)],
    ...Object.entries(delays).map(([name, delay]) => [
      t("Delay of {name}", { name }),
      seconds(delay),
    ]),
    [t("Days that spectra are kept"), keep_spectra_days],
  );

const labValueLines = (value) =>
  Array.isArray(value)
    ? value.map((each) => [`#${each.id} ${each.sample_id ?? ""} · ${each.target}`, each.value])
    : given(
        [value.target, value.value],
        [t("State"), stateWords(LAB_STATES, value.state)],
        [t("Sample"), value.sample_id],
        [t("Lot"), value.lot],
        [t("Instrument"), value.instrument_id],
        [t("Scanned"), value.measured_at && localTime(value.measured_at)],
        [t("Matched records"), value.prediction_ids?.join(", ")],
      );

const verdictLine = (verdict) => [t("Verdict"), verdict && stateWords(VERDICTS, verdict)];

/** A setting's subject is its name, if it has one, and then its version. */
const settingName = ({ subject }) => subject.replace(/ ?version \d+$/, "");
const latest = ({ before, after }) => after ?? before;
const instrumentOf = (change) =>
  instrumentName(latest(change).instrument_id ?? settingName(change));
const nothing = () => null;

/** By the first part of an action: `lines(body)`, and `subject(change)` if it needs rewording. */
const KINDS = {
  model: {
    lines: modelLines,
    subject: ({ task, subject }) => {
      const version = /\d+$/.exec(subject)?.[0];
      return version && link("model", { task, version }, t("Version {version}", { version }));
    },
  },
  unit: { lines: unitLines, subject: settingName },
  specification: { lines: specificationLines, subject: (change) => latest(change)?.product },
  calculated: { lines: calculatedLines, subject: nothing },
  routing: { lines: routingLines, subject: nothing },
  monitoring: { lines: monitoringLines, subject: nothing },
  streams: { lines: streamLines, subject: nothing },
  instrument: {
    lines: ({ state }) => [[t("State"), stateWords(INSTRUMENT_STATES, state)]],
    subject: instrumentOf,
  },
  correction: {
    lines: (body) => [
      ...(correctionLines(body).length
        ? correctionLines(body)
        : [[t("Correction"), t("Needs none")]]),
      ...given(
        [t("Left out"), body.left_out?.map((each) => each.sample_id ?? each.target).join(", ")],
        [t("For version"), body.model_version],
      ),
    ],
    subject: instrumentOf,
  },
  alarm: {
    lines: ({ state, closed_with }) =>
      given(
        [t("State"), stateWords(ALARM_STATES, state)],
        [t("Closed by"), closed_with && term(CLOSED_WITH, closed_with)],
      ),
    subject: ({ subject }) => alarmLink(subject),
  },
  spectral_drift: {
    lines: ({ offsets }) =>
      Object.entries(offsets).map(([name, size]) => [name, `± ${number(size, 2)}`]),
    subject: (change) => [instrumentOf(change), " · ", alarmLink(latest(change).alarm)],
  },
  lab_value: {
    lines: labValueLines,
    subject: ({ subject: id, after }) =>
      Array.isArray(after) ? null : link("lab-value", { id }, after?.sample_id ?? `#${id}`),
  },
  scan: {
    lines: ({ lot, verdict }) => given([t("Lot"), lot], verdictLine(verdict)),
    subject: ({ subject, before }) => recordLink(subject, before.sample_id),
  },
  lot: {
    lines: ({ decision, verdict }) =>
      given([t("Decision"), term(LOT_DECISIONS, decision)], verdictLine(verdict)),
    subject: ({ task, subject: lot }) => link("lot", { task, lot }, lot),
  },
  key: {
    lines: ({ role, instrument_id }) =>
      given([t("Role"), term(ROLES, role)], [t("Instrument"), instrument_id]),
  },
  webhook: { lines: webhookLines, subject: settingName },
  history: {
    lines: ({ records, before, sha256 }) =>
      given(
        [t("Records"), count(records)],
        [t("Older than"), localTime(before.replace(" ", "T"))],
        ["SHA-256", sha256],
      ),
  },
};

/** For a kind that is newer than this file: each value under its path. */
const plainLines = (value, path = []) =>
  value && typeof value === "object"
    ? Object.entries(value).flatMap(([name, each]) => plainLines(each, [...path, name]))
    : given([path.join(" · "), value]);

/** The entry's title, what it is about, and rows of [name, from, to]. */
export function describeChange(change) {
  const kind = change.action.split(".")[0];
  const { lines = plainLines, subject = () => change.subject } = Object.hasOwn(KINDS, kind)
    ? KINDS[kind]
    : {};
  const [before, after] = [change.before, change.after].map((body) =>
    body == null ? [] : lines(body).map(([name, text]) => [name, String(text)]),
  );
  return {
    title: term(ACTIONS, change.action),
    subject: subject(change),
    rows: sideBySide(before, after),
  };
}
