// Numbers, times and names as text.

import { t } from "./language.js";

export const NONE = "–";

export const count = (value) => value.toLocaleString("en");

/** To a few significant digits, but never rounding a whole number. Labels pass through. */
export function number(value, digits = 3) {
  if (typeof value !== "number") return value ?? NONE;
  return String(Math.abs(value) >= 10 ** digits ? Math.round(value) : +value.toPrecision(digits));
}

export const percent = (share, decimals = 1) =>
  share == null ? NONE : `${(100 * share).toFixed(decimals)}%`;

export const withUnit = (text, unit) => (unit ? `${text} ${unit}` : `${text}`);
export const named = (name, unit) => (unit ? `${name} (${unit})` : name);
export const span = (low, high) => t("{low} to {high}", { low, high });
export const axisUnit = (unit) => (unit === "cm-1" ? "cm⁻¹" : unit);
export const instrumentName = (id) => id || t("Unnamed instrument");

/** The longer side of an interval, whose other side may have been cut off at zero. */
const halfWidth = ({ value, interval: [low, high] }) => Math.max(high - value, value - low);

/** Writes a prediction's numbers to two digits of its interval's half width. */
export function writerFor(prediction) {
  const half = halfWidth(prediction);
  if (!half) return (each) => String(number(each, 6)); // A lab value has no interval.
  const decimals = Math.min(Math.max(1 - Math.floor(Math.log10(half)), 0), 12);
  return (each) => each.toFixed(decimals);
}

export function predictionText(prediction) {
  if (prediction.kind === "class") return prediction.label;
  if (prediction.kind === "identity") return prediction.matches.join(" / ") || t("No match");
  if (prediction.below_detection_limit) return t("Below the detection limit");
  const [write, half] = [writerFor(prediction), halfWidth(prediction)];
  return withUnit(write(prediction.value) + (half ? ` ± ${write(half)}` : ""), prediction.unit);
}

export function limitsText({ low, high }, unit) {
  if (low == null) return withUnit(`≤ ${high}`, unit);
  return withUnit(high == null ? `≥ ${low}` : span(low, high), unit);
}

/** In this device's zone, as 2027-01-02 08:30:00. */
export function localTime(moment) {
  const date = new Date(moment);
  if (Number.isNaN(+date)) return "";
  const shifted = new Date(date - 60_000 * date.getTimezoneOffset());
  return shifted.toISOString().slice(0, 19).replace("T", " ");
}

export const utcTime = (local) => (local ? new Date(local).toISOString() : null);

export const axisRange = ({ axis_range, axis_unit }) =>
  `${span(...axis_range.map((end) => number(end, 4)))} ${axisUnit(axis_unit)}`;

const INVISIBLE = /[\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff]/g;

/** What the service compares names by. */
export const nameKey = (name) =>
  (name ?? "").replace(INVISIBLE, "").normalize("NFKC").trim().replace(/\s+/g, " ").toLowerCase();

export const sameName = (one, other) => nameKey(one) === nameKey(other);
