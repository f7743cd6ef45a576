// What every chart shares: uPlot's set-up, resizing, the key, and drawing in data coordinates.

import { html, svg } from "../dom.js";
import { number } from "../format.js";

const { div, figcaption, figure, span } = html;
const styles = getComputedStyle(document.body);
const FONT = `12px ${styles.fontFamily}`;

export const colour = (name) => styles.getPropertyValue(`--${name}`).trim();

export const axis = (label, more) => ({
  label,
  font: FONT,
  labelFont: FONT,
  labelSize: 20,
  stroke: colour("muted"),
  grid: { stroke: colour("grid"), width: 1 },
  ticks: { show: false },
  values: (_, splits) => splits.map((each) => (each == null ? "" : number(each, 6))),
  ...more,
});

export const xAxis = (label, more) => axis(label, { size: 28, space: 70, ...more });

export const yAxis = (label, more) =>
  axis(label, {
    size: (_, values) => 18 + 7 * Math.max(2, ...(values ?? []).map((each) => each.length)),
    ...more,
  });

/** One entry of a key. `shape` is an SVG path in a box of 24 by 12. */
export const keyEntry = (words, shape, paint) =>
  span(
    svg.svg({ viewBox: "0 0 24 12", "aria-hidden": "true" }, svg.path({ d: shape, ...paint })),
    words,
  );

export const lineKey = (words, { stroke, width = 2, dash = [] }) =>
  keyEntry(words, "M0 6h24", { stroke, "stroke-width": width, "stroke-dasharray": dash.join() });

/** `describe(index)` is the readout for the point under the cursor, and `open(index)` its click. */
export function plot({ label, height = 280, options, data, key, describe, open }) {
  const area = div({
    class: "plot",
    role: "img",
    "aria-label": label,
    style: { height: `${height}px` },
  });
  const readout = span({ class: "readout" });
  let chart;

  function create(width) {
    const setCursor = ({ cursor: { idx } }) =>
      (readout.textContent = idx == null ? "" : describe(idx));
    const settings = {
      width,
      height,
      legend: { show: false },
      cursor: { y: false, points: { show: false }, drag: { x: !open } },
      ...options,
      hooks: { ...options.hooks, setCursor: [setCursor] },
    };
    chart = new uPlot(settings, data, area);
    if (!open) return;
    chart.over.classList.add("opens");
    chart.over.addEventListener("click", () => chart.cursor.idx != null && open(chart.cursor.idx));
  }

  const observer = new ResizeObserver(([{ contentRect }]) => {
    const width = Math.floor(contentRect.width);
    if (!area.isConnected) {
      observer.disconnect();
      chart?.destroy();
    } else if (chart) chart.setSize({ width, height });
    else if (width) create(width);
  });
  observer.observe(area);
  return figure(area, figcaption(key, readout));
}

/** A uPlot hook. `draw(context, x, y, box)` works in CSS pixels; `x` and `y` place values. */
export const layer = (draw) => (chart) => {
  const { ctx: context, bbox } = chart;
  const ratio = uPlot.pxRatio;
  context.save();
  context.setTransform(ratio, 0, 0, ratio, bbox.left, bbox.top);
  Object.assign(context, { font: FONT, textAlign: "left", textBaseline: "middle", lineWidth: 1 });
  context.setLineDash([]);
  const place = (scale) => (value) => chart.valToPos(value, scale);
  draw(context, place("x"), place("y"), { width: bbox.width / ratio, height: bbox.height / ratio });
  context.restore();
};

export function strokeLine(context, [from, to], { stroke, width = 1, dash = [] }) {
  Object.assign(context, { strokeStyle: stroke, lineWidth: width });
  context.setLineDash(dash);
  context.stroke(new Path2D(`M${from}L${to}`));
  context.setLineDash([]);
}
