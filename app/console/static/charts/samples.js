// Charts with a mark for each sample: the control chart, and predicted against lab.

import { instrumentName, localTime, named, number } from "../format.js";
import { t } from "../language.js";
import { go, pageAddress } from "../navigation.js";
import { CHART_STATES } from "../quality/terms.js";
import { colour, keyEntry, layer, lineKey, plot, strokeLine, xAxis, yAxis } from "./plot.js";

// Paths about the middle of a key's box, with their colours.
const MARKS = {
  in_control: ["M9 6a3 3 0 1 0 6 0 3 3 0 1 0-6 0", "accent"],
  no_baseline: ["M9 3h6v6h-6z", "muted"],
  warning: ["M12 .5l5.5 10h-11z", "amber"],
  action: ["M12 0l6 6-6 6-6-6z", "bad"],
};
// One mistyped lab value must not squash the limits into a line.
const MOST_SEPS = 10;
const WARNING = { stroke: colour("amber"), width: 1.5, dash: [6, 4] };
const ACTION = { stroke: colour("bad"), width: 1.5 };
const CENTRE = { stroke: colour("muted"), width: 1 };

const markKeys = (points) =>
  Object.entries(MARKS)
    .filter(([state]) => state !== "no_baseline" || points.some((each) => each.state === state))
    .map(([state, [shape, tone]]) =>
      keyEntry(CHART_STATES[state][0], shape, { fill: colour(tone) }),
    );

function mark(context, x, y, state) {
  const [shape, tone] = MARKS[state] ?? MARKS.in_control;
  context.save();
  context.translate(x - 12, y - 6);
  context.fillStyle = colour(tone);
  context.fill(new Path2D(shape));
  context.restore();
}

const summary = (point) =>
  [
    point.sample_id,
    instrumentName(point.instrument_id),
    localTime(point.measured_at),
    `${t("Predicted")} ${number(point.predicted, 4)}`,
    `${t("Reference")} ${number(point.reference, 4)}`,
  ]
    .filter(Boolean)
    .join(" · ");

const pointing = (points) => ({
  describe: (index) => summary(points[index]),
  open: (index) => go(pageAddress("record", { id: points[index].record_id })),
});

/** Errors in SEPs, evenly spaced in order of measurement. What has no place sits at the edge. */
export function controlChart({ points, target, standard_error, warning_limit, action_limit }) {
  const [warning, action] = [warning_limit / standard_error, action_limit / standard_error];
  const largest = Math.max(action || 1, ...points.map(({ score }) => Math.abs(score)));
  const edge = Math.min(largest, MOST_SEPS);
  const reach = 1.15 * edge;
  const height = ({ score, state }) => {
    if (score == null) return state === "action" ? 0.95 * reach : null;
    return Math.abs(score) > edge ? 0.95 * reach * Math.sign(score) : score;
  };
  const limits = standard_error
    ? [
        [warning, WARNING],
        [action, ACTION],
      ]
    : [];
  const withinDays =
    new Date(points.at(-1).measured_at) - new Date(points[0].measured_at) < 2 * 864e5;
  const tick = (index) =>
    points[index]
      ? localTime(points[index].measured_at).slice(...(withinDays ? [5, 16] : [0, 10]))
      : "";

  const draw = layer((context, x, y, box) => {
    const rule = (level, style) =>
      strokeLine(
        context,
        [
          [0, y(level)],
          [box.width, y(level)],
        ],
        style,
      );
    rule(0, CENTRE);
    for (const [level, style] of limits) [level, -level].forEach((each) => rule(each, style));
    const last = new Map();
    points.forEach((point, index) => {
      if (point.score == null) return;
      const series = JSON.stringify([point.instrument_id, point.correction]);
      const at = [x(index), y(height(point))];
      if (last.has(series))
        strokeLine(context, [last.get(series), at], { stroke: colour("trace") });
      last.set(series, at);
    });
    points.forEach((point, index) => {
      if (height(point) != null) mark(context, x(index), y(height(point)), point.state);
    });
  });

  return plot({
    label: t("Control chart of {target}", { target }),
    height: 300,
    data: [points.map((_, index) => index), points.map(({ score }) => score)],
    options: {
      scales: { x: { time: false, range: [-1, points.length] }, y: { range: [-reach, reach] } },
      axes: [
        xAxis(t("Samples, in order of measurement"), {
          space: 110,
          incrs: [1, 2, 5, 10, 20, 50, 100, 200, 500],
          values: (_, splits) => splits.map(tick),
        }),
        yAxis(t("Error, in SEPs")),
      ],
      series: [{}, { paths: () => null, points: { show: false } }],
      hooks: { draw: [draw] },
    },
    key: [
      markKeys(points),
      lineKey(t("Warning limit"), WARNING),
      lineKey(t("Action limit"), ACTION),
    ],
    ...pointing(points),
  });
}

export function agreementChart({ points: all, target, unit }) {
  const points = all
    .filter((each) => each.predicted != null)
    .sort((a, b) => a.reference - b.reference);
  const values = points.flatMap((each) => [each.reference, each.predicted]);
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const margin = 0.06 * (most - least || Math.abs(most) || 1);
  const range = [least - margin, most + margin];

  const draw = layer((context, x, y) => {
    strokeLine(
      context,
      range.map((end) => [x(end), y(end)]),
      CENTRE,
    );
    for (const point of points) mark(context, x(point.reference), y(point.predicted), point.state);
  });

  return plot({
    label: t("Predicted against lab values of {target}", { target }),
    height: 340,
    data: [points.map((each) => each.reference), points.map((each) => each.predicted)],
    options: {
      scales: { x: { time: false, range }, y: { range } },
      axes: [xAxis(named(t("Lab value"), unit)), yAxis(named(t("Predicted"), unit))],
      series: [{}, { paths: () => null, points: { show: false } }],
      hooks: { draw: [draw] },
    },
    key: [markKeys(points), lineKey(t("Perfect agreement"), CENTRE)],
    ...pointing(points),
  });
}
