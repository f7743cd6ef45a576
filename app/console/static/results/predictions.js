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

/** `verdicts` are each target's. Those that keep the result from passing are marked. */
export function predictionBlocks(predictions, targets, { specification, verdicts } = {}) {
  function content(name, prediction) {
    const allowed = specification?.classes[name];
    if (prediction.kind === "class") return classBlock(prediction, allowed);
    if (prediction.kind === "identity") return identityBlock(prediction, allowed);
    const target = targets?.find((each) => each.name === name);
    return valueBlock(prediction, target, specification?.limits[name]);
  }
  const block = ([name, prediction]) =>
    div(
      { class: "prediction" },
      h2(name, ["fail", "review"].includes(verdicts?.[name]) && badge(VERDICTS[verdicts[name]])),
      content(name, prediction),
    );
  return div({ class: "predictions" }, Object.entries(predictions).map(block));
}

function valueBlock(prediction, target, limits) {
  const { value, interval, unit } = prediction;
  const write = writerFor(prediction);
  const least = prediction.below_detection_limit && target?.detection_limit;
  return [
    div(
      p({ class: "value" }, least ? `< ${write(least)}` : write(value), unit && small(` ${unit}`)),
      prediction.below_detection_limit && hint(t("Below the detection limit")),
      hint(t("95% interval: {range}", { range: span(...interval.map(write)) })),
    ),
    div(
      gauge(prediction, limits, target),
      limits
        ? hint(t("Specification: {limits}", { limits: limitsText(limits, unit) }))
        : target?.low < target?.high &&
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

function identityBlock(prediction, allowed) {
  const { matches, nearest, claimed } = prediction;
  // Sorted here, because an object puts names that are whole numbers first.
  const ranked = Object.entries(nearest).sort(([, a], [, b]) => a - b);
  const row = ([name, distance]) =>
    li(
      html.span(name, name === claimed && small(` (${t("claimed")})`)),
      html.span(matches.includes(name) && badge([t("Match"), "info", "tick"])),
      html.span({ class: "number" }, number(distance)),
    );
  return [
    div(
      p({ class: "value" }, predictionText(prediction)),
      claimed != null && hint(t("Claimed: {claimed}", { claimed })),
      allowed && hint(t("Specification: {limits}", { limits: allowed.join(", ") })),
    ),
    div(
      ul({ class: "shares" }, ranked.map(row)),
      hint(t("The nearest materials. A distance of up to 1 is a match.")),
    ),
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

/** Never green: a cube in which nothing was found may still miss its specification. */
export function findingBadge({ finding }) {
  const [words, tone, shape] = FINDINGS[finding];
  return badge([words, tone === "good" ? "plain" : tone, shape]);
}

/** A result in a table's cell. */
export function resultSummary({ predictions, fractions, adulteration, status, linked }) {
  if (status === "rejected") return NONE;
  if (adulteration) return findingBadge(adulteration);
  const all = fractions
    ? Object.entries(fractions)
        .sort(([, a], [, b]) => b - a)
        .map(([name, share]) => [name, percent(share)])
    : [predictions, linked?.result.predictions]
        .flatMap((each) => Object.entries(each ?? {}))
        .map(([name, each]) => [name, predictionText(each)]);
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
