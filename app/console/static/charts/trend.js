// A stream's windows over time, each with its interval, against the limits.

import { localTime, number, predictionText } from "../format.js";
import { t } from "../language.js";
import { VERDICTS } from "../terms.js";
import { colour, keyEntry, layer, lineKey, plot, strokeLine, xAxis, yAxis } from "./plot.js";

const BLOCK = "M0 1h24v10H0z";
const LINE = { stroke: colour("accent"), width: 2 };
const LIMIT = { stroke: colour("bad"), width: 1.5, dash: [6, 4] };
const [INTERVAL, GAP] = [colour("trace"), colour("envelope")];
// Paths about the middle of a key's box. A window's verdict is on all of its targets.
const MARKS = {
  review: ["M12 .5l5.5 10h-11z", colour("amber")],
  fail: ["M12 0l6 6-6 6-6-6z", colour("bad")],
};
const TICK_MINUTES = [1, 2, 5, 10, 15, 30, 60, 120, 180, 360];

const clock = (moment) => localTime(moment).slice(11);

/** `period` is in milliseconds. The `limits` are those of `product`, and span only its windows. */
export function trendChart({ points, target, unit, period, product, limits }) {
  const windows = points.map((point) => {
    const found = point.predictions?.[target];
    const [start, end] = [Date.parse(point.start), Math.min(Date.parse(point.end), period[1])];
    const prediction = found && found.unit === unit ? found : null;
    return { ...point, start, end, middle: (Math.max(start, period[0]) + end) / 2, prediction };
  });
  const levels = [limits?.low, limits?.high].filter((level) => level != null);
  const heights = [...levels, ...windows.flatMap(({ prediction }) => prediction?.interval ?? [])];
  const least = heights.reduce((a, b) => Math.min(a, b));
  const most = heights.reduce((a, b) => Math.max(a, b));
  const margin = 0.12 * (most - least || Math.abs(most) || 1);
  const limitsFrom = windows.findLast((each) => each.product !== product)?.end ?? period[0];

  const draw = layer((context, x, y, box) => {
    const at = (moment) => Math.max(0, x(moment));
    for (const { start, end, prediction } of windows) {
      const [bottom, top] = prediction?.interval.map(y) ?? [box.height, 0];
      context.fillStyle = prediction ? INTERVAL : GAP;
      context.fillRect(at(start), top, Math.max(1, at(end) - at(start)), bottom - top);
    }
    for (const level of levels) {
      strokeLine(
        context,
        [at(limitsFrom), box.width].map((left) => [left, y(level)]),
        LIMIT,
      );
      Object.assign(context, { fillStyle: LIMIT.stroke, textAlign: "right" });
      context.fillText(number(level, 6), box.width - 4, y(level) - 9);
    }
    const valued = windows.filter((each) => each.prediction);
    for (const { start, end, prediction } of valued)
      strokeLine(
        context,
        [start, end].map((moment) => [at(moment), y(prediction.value)]),
        LINE,
      );
    for (const { middle, prediction, verdict } of valued.filter((each) => MARKS[each.verdict])) {
      const [shape, fillStyle] = MARKS[verdict];
      context.save();
      context.translate(x(middle) - 12, y(prediction.value) - 6);
      Object.assign(context, { fillStyle }).fill(new Path2D(shape));
      context.restore();
    }
  });

  return plot({
    label: t("Trend of {target}", { target }),
    height: 260,
    data: [windows.map((each) => each.middle), windows.map((each) => each.prediction?.value)],
    options: {
      scales: { x: { time: false, range: period }, y: { range: [least - margin, most + margin] } },
      axes: [
        xAxis(undefined, {
          incrs: TICK_MINUTES.map((minutes) => 60_000 * minutes),
          values: (_, splits) => splits.map((each) => clock(each).slice(0, 5)),
        }),
        yAxis(),
      ],
      series: [{}, { paths: () => null, points: { show: false } }],
      hooks: { draw: [draw] },
    },
    key: [
      lineKey(t("A window's average"), LINE),
      keyEntry(t("95% interval"), BLOCK, { fill: INTERVAL }),
      levels.length > 0 && lineKey(t("Limits now in force"), LIMIT),
      Object.entries(MARKS).map(([verdict, [shape, fill]]) =>
        keyEntry(VERDICTS[verdict][0], shape, { fill }),
      ),
      keyEntry(t("No value"), BLOCK, { fill: GAP }),
    ],
    describe(index) {
      const { start, prediction, lot } = windows[index];
      const value = prediction ? predictionText(prediction) : t("No value");
      return [clock(start), value, lot].filter(Boolean).join(" · ");
    },
  });
}
