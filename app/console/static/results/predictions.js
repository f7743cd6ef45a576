// A result's values against their specification, and its classes.

import { html } from "../dom.js";
import { limitsText, NONE, number, percent, predictionText, span, writerFor } from "../format.js";
import { t } from "../language.js";
import { badge } from "../parts/badges.js";
import { hint } from "../parts/layout.js";
import { FINDINGS, VERDICTS } from "../terms.js";

const { div, h2, li, p, small, ul } = html;
const MOST_CLASSES = 6;
const MOST_IN_A_CELL = 3;

export function predictionBlocks(predictions, targets, { specification, failing } = {}) {
  const block = ([name, prediction]) =>
    div(
      { class: "prediction" },
      h2(name, failing?.includes(name) && badge(VERDICTS.fail)),
      prediction.kind === "value"
        ? valueBlock(
            prediction,
            targets?.find((each) => each.name === name),
            specification?.limits[name],
          )
        : classBlock(prediction, specification?.classes[name]),
    );
  return div({ class: "predictions" }, Object.entries(predictions).map(block));
}

function valueBlock(prediction, target, limits) {
  const { value, interval, unit } = prediction;
  const write = writerFor(prediction);
  return [
    div(
      p({ class: "value" }, write(value), unit && small(` ${unit}`)),
      hint(t("95% interval: {range}", { range: span(...interval.map(write)) })),
    ),
    div(
      gauge(prediction, limits, target),
      limits
        ? hint(t("Specification: {limits}", { limits: limitsText(limits, unit) }))
        : target &&
            hint(
              t("Calibrated from {low} to {high}", {
                low: number(target.low, 4),
                high: number(target.high, 4),
              }),
            ),
    ),
  ];
}

/** The interval against the limits or, without any, against the calibrated range. */
function gauge({ value, interval }, limits, target) {
  const { low, high } = limits ?? target ?? {};
  const ends = [low, high].filter((end) => end != null);
  const [least, most] = [Math.min(...interval, ...ends), Math.max(...interval, ...ends)];
  const margin = 0.2 * (most - least || 1);
  const at = (each) => (100 * (each - least + margin)) / (most - least + 2 * margin);
  const stretch = (kind, from, to) =>
    div({ class: kind, style: { left: `${from}%`, width: `${to - from}%` } });
  const pin = (kind, each, words) => div({ class: kind, style: { left: `${at(each)}%` } }, words);
  return div(
    { class: limits ? "gauge specified" : "gauge", "aria-hidden": "true" },
    stretch("track", 0, 100),
    stretch("allowed", low == null ? 0 : at(low), high == null ? 100 : at(high)),
    ends.map((end) => pin("limit", end, limits ? end : number(end, 4))),
    stretch("interval", ...interval.map(at)),
    pin("point", value),
  );
}

function classBlock({ label, probabilities, plausible }, allowed) {
  const others = plausible.filter((each) => each !== label);
  const ranked = Object.entries(probabilities).sort(([, a], [, b]) => b - a);
  return [
    div(
      p({ class: "value" }, label),
      hint(
        others.length
          ? t("Not ruled out: {classes}", { classes: others.join(", ") })
          : t("Every other class is ruled out."),
      ),
      allowed && hint(t("Specification: {limits}", { limits: allowed.join(", ") })),
    ),
    shareBars(ranked.slice(0, MOST_CLASSES)),
  ];
}

/** Rows of [name, share, colour]. */
export const shareBars = (rows, decimals = 1) =>
  ul(
    { class: "shares" },
    rows.map(([name, share, background]) =>
      li(
        html.span(background && html.span({ class: "swatch", style: { background } }), name),
        div({ class: "bar" }, div({ style: { width: percent(share) } })),
        html.span({ class: "number" }, percent(share, decimals)),
      ),
    ),
  );

/** A result in a table's cell. */
export function resultSummary({ predictions, fractions, adulteration, status }) {
  if (status === "rejected") return NONE;
  if (adulteration) return badge(FINDINGS[adulteration.finding]);
  const all = fractions
    ? Object.entries(fractions)
        .sort(([, a], [, b]) => b - a)
        .map(([name, share]) => [name, percent(share)])
    : Object.entries(predictions ?? {}).map(([name, each]) => [name, predictionText(each)]);
  const more = all.length - MOST_IN_A_CELL;
  return div(
    { class: "summary" },
    all
      .slice(0, MOST_IN_A_CELL)
      .map(([name, text]) =>
        div(small(name), " ", html.span({ class: text.length < 24 && "tight" }, text)),
      ),
    more > 0 && small(t("and {more} more", { more })),
  );
}
