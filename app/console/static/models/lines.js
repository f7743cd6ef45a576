// Each kind of setting as lines of [name, text], for its card, a conflict and the audit trail.

import { instrumentName, limitsText, localTime, number, withUnit } from "../format.js";
import { t } from "../language.js";
import { term } from "../terms.js";

export const EVENTS = {
  fail: t("A result fails"),
  rejected: t("A scan is rejected"),
  alarm: t("An alarm is raised"),
  result: t("Every result"),
  average: t("A stream's average"),
  lot_decision: t("A lot is decided"),
  void: t("A scan is voided"),
};

const entries = (object) => Object.entries(object ?? {});

/** Only those that have a value. */
export const given = (...lines) => lines.filter(([, text]) => text != null && text !== "");

export const numbersText = (numbers) =>
  entries(numbers)
    .map(([name, value]) => `${name} ${value}`)
    .join(" · ");

// 0.07 times 100 is 7, not 7.000000000000001.
export const scaled = (value, factor) => (value == null ? null : +(value * factor).toPrecision(12));

export function specificationLines({ limits, classes, shares, bias, units }) {
  const unit = (name) => units?.[name];
  return [
    ...entries(limits).map(([name, each]) => [name, limitsText(each, unit(name))]),
    ...entries(classes).map(([name, allowed]) => [name, allowed.join(", ")]),
    ...entries(shares).map(([name, { low, high }]) => [
      t("Share of {name}", { name }),
      limitsText({ low: scaled(low, 100), high: scaled(high, 100) }, "%"),
    ]),
    ...entries(bias).map(([name, added]) => [
      t("Bias of {name}", { name }),
      withUnit(added > 0 ? `+${added}` : added, unit(name)),
    ]),
  ];
}

export const calculatedLines = ({ values }) =>
  values.map(({ name, formula, unit }) => [name, unit ? `${formula} (${unit})` : formula]);

export const routingLines = ({ routes }) => entries(routes);

export const monitoringLines = ({ check_samples = [], standard_errors }) => [
  ...check_samples.flatMap(({ sample_id, values, since }) =>
    given(
      [
        t("Check sample {sample_id}", { sample_id }),
        numbersText(values) || t("Its first readings"),
      ],
      [t("{sample_id} in use since", { sample_id }), since && localTime(since)],
    ),
  ),
  ...entries(standard_errors).map(([name, error]) => [t("SEP of {name}", { name }), String(error)]),
];

/** The audit trail leaves out whatever has its default value. */
export function correctionLines(correction) {
  const { kinds, transfer, transfer_samples, adjustments, reference_instrument_id } = correction;
  const paired = kinds ? kinds.includes("transfer") : transfer_samples != null;
  const instrument = instrumentName(reference_instrument_id);
  const transferLines = () => [
    [t("Transfer"), t("To {instrument}, from {samples} samples", { ...transfer, instrument })],
    ...entries(transfer.errors).map(([name, { before = 0, after = 0 }]) => [
      t("Difference in {name}", { name }),
      t("Was {before}, now {after}", { before: number(before, 2), after: number(after, 2) }),
    ]),
  ];
  const centring = [[t("Spectra"), t("Moved onto the calibration's mean")]];
  return [
    ...(transfer ? (paired ? transferLines() : centring) : []),
    ...entries(adjustments).map(([name, line]) => [name, adjustmentText(line)]),
  ];
}

function adjustmentText({ slope = 1, intercept = 0, samples = 1, before, after }) {
  const line = { samples, slope: number(slope), intercept: number(intercept) };
  const text =
    slope === 1
      ? t("Bias: {intercept} is added, from {samples} lab values", line)
      : t("Slope {slope}, intercept {intercept}, from {samples} lab values", line);
  return after == null ? text : `${text} (RMSEP ${number(before, 2)} → ${number(after, 2)})`;
}

export const webhookLines = ({
  url,
  host,
  events,
  task,
  product,
  claimed,
  ca_certificate,
  disabled,
}) =>
  given(
    [t("Receiver"), url ?? host],
    [t("Events"), events?.map((each) => term(EVENTS, each)).join(", ")],
    [t("Only the task"), task],
    [t("Only the product"), product],
    [t("Only the claimed material"), claimed],
    [
      t("Certificate authority"),
      ca_certificate && `…${ca_certificate.replace(/-----.*?-----|\s/g, "").slice(-16)}`,
    ],
    [t("State"), disabled ? t("Stopped") : null],
  );
