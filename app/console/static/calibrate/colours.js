// A colour for each scan, from a column, with the key that explains them.

import { keyEntry } from "../charts/plot.js";
import { html } from "../dom.js";
import { number } from "../format.js";
import { t } from "../language.js";

const PLAIN = [29, 95, 168];
const BLANK = [176, 184, 194];
// Dark to light, so that the order survives colour blindness and a grey print.
const RAMP = [
  [52, 24, 110],
  [40, 96, 160],
  [26, 152, 140],
  [120, 190, 70],
  [240, 190, 20],
];
const CLASSES = [
  PLAIN,
  [226, 135, 0],
  [0, 150, 115],
  [200, 90, 160],
  [86, 180, 233],
  [200, 70, 20],
  [110, 70, 180],
  [150, 150, 20],
  [120, 80, 50],
  [30, 40, 50],
];

export const css = (rgb) => `rgb(${rgb.join(" ")})`;
const dot = (words, rgb) =>
  keyEntry(words, "M13 6a5 5 0 1 0 10 0a5 5 0 1 0-10 0", { fill: css(rgb) });

/** `colours` has an [r, g, b] for each scan. An excluded scan's value stretches no scale. */
export function colouring(column, excluded) {
  if (!column) return { colours: excluded.map(() => PLAIN), key: null };
  const known = column.values.filter((value, at) => value != null && !excluded[at]);
  const { colourOf, key } = (column.kind === "number" ? byNumber : byClass)([...new Set(known)]);
  return {
    colours: column.values.map((value) => (value != null && colourOf(value)) || BLANK),
    key: [key, column.values.includes(null) && dot(t("No value"), BLANK)],
  };
}

function byNumber(values) {
  values.sort((a, b) => a - b);
  const [low, high] = [values[0], values.at(-1)];
  function colourOf(value) {
    const place = Math.min(Math.max((value - low) / (high - low) || 0, 0), 1) * (RAMP.length - 1);
    const step = Math.min(Math.floor(place), RAMP.length - 2);
    const mixed = (from, at) => Math.round(from + (RAMP[step + 1][at] - from) * (place - step));
    return RAMP[step].map(mixed);
  }
  const background = `linear-gradient(to right, ${RAMP.map(css).join()})`;
  const bar = html.span({ class: "ramp", style: { background } });
  return { colourOf, key: html.span(number(low, 4), bar, number(high, 4)) };
}

function byClass(names) {
  names.sort(new Intl.Collator("en", { numeric: true }).compare);
  const colours = new Map(names.map((name, at) => [name, CLASSES[at % CLASSES.length]]));
  const more = names.length - CLASSES.length;
  return {
    colourOf: (name) => colours.get(name),
    key: [
      names.slice(0, CLASSES.length).map((name) => dot(name, colours.get(name))),
      more > 0 && html.span(t("{more} more repeat these colours", { more })),
    ],
  };
}
