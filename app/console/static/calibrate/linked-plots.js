// The spectra, the PCA scores and T² against Q. A scan that is pointed at is named in all three.

import { colour, layer, plot, strokeLine, xAxis, yAxis } from "../charts/plot.js";
import { html } from "../dom.js";
import { axisUnit, percent } from "../format.js";
import { t } from "../language.js";
import { QUANTITIES, term } from "../terms.js";
import { css } from "./colours.js";
import { spectraLines } from "./spectra-lines.js";

const REACH = 24;
const SMALLEST_SCORE = 1e-3;
const EXCLUDED = [205, 213, 222];

/** `name(scan)` is a scan's label, and `choose(scan)` its click. `pair` is two components. */
export function linkedPlots({ plots, steps, colours, pair, name, choose }) {
  const scans = [...plots.names.keys()];
  const [kept, excluded] = [false, true].map((is) => scans.filter((s) => plots.excluded[s] === is));
  const shared = { plots, colours, excluded, kept, scaled: kept.length ? kept : scans };
  const views = [spectraView(shared, steps)];
  if (plots.scores.length > 1) views.push(scoresView(shared, pair));
  if (plots.q.length) views.push(influenceView(shared));

  let pointed = null;
  function point(scan) {
    if (scan === pointed) return;
    pointed = scan;
    const replicates = scans.filter((s) => s !== scan && plots.samples[s] === plots.samples[scan]);
    for (const figure of figures) figure.mark(scan, replicates, scan == null ? "" : name(scan));
  }
  const figures = views.map((view) => linkedFigure(view, point, choose));
  return { figures, point };
}

/** A view has uPlot's `scales` and `axes`, and can `draw`, find the `nearest` scan and `mark` one. */
function linkedFigure({ label, height, scales, axes, draw, nearest, mark }, point, choose) {
  const overlay = html.canvas({ class: "marks" });
  const tag = html.span({ class: "pointed" });
  let x, y, box;

  function init({ over }) {
    let scan = null;
    over.append(overlay, tag);
    over.onpointermove = over.onpointerdown = ({ offsetX, offsetY }) => {
      scan = box ? nearest(offsetX, offsetY) : null;
      over.classList.toggle("opens", scan != null);
      point(scan);
    };
    over.onpointerleave = () => point(null);
    // A click's own position is rounded, and could mean another scan than the one that is named.
    over.onclick = () => scan != null && choose(scan);
  }
  const paint = layer((context, ...placing) => {
    [x, y, box] = placing;
    context.beginPath();
    context.rect(0, 0, box.width, box.height);
    context.clip();
    draw(context, x, y, box);
  });
  const figure = plot({
    label,
    height,
    data: [scales.x.range, scales.y.range],
    options: {
      scales: { x: { time: false, ...scales.x }, y: scales.y },
      axes,
      cursor: { show: false },
      series: [{}, { paths: () => null, points: { show: false } }],
      hooks: { init: [init], draw: [paint] },
    },
    describe: () => "",
  });

  figure.mark = (scan, replicates, words) => {
    if (!box) return;
    [overlay.width, overlay.height] = [box.width, box.height].map((n) => n * devicePixelRatio);
    tag.textContent = words;
    if (scan == null) return;
    const context = overlay.getContext("2d");
    context.scale(devicePixelRatio, devicePixelRatio);
    const stroke = (each, lineWidth, strokeStyle) =>
      Object.assign(context, { lineWidth, strokeStyle }).stroke(mark(each, x, y, box));
    for (const each of replicates.slice(0, 30)) stroke(each, 1, colour("ink"));
    stroke(scan, 5, colour("paper"));
    stroke(scan, 2, colour("ink"));
  };
  return figure;
}

function extent(values, margin = 0.06) {
  const low = values.reduce((least, each) => Math.min(least, each));
  const high = values.reduce((most, each) => Math.max(most, each));
  const room = (high - low) * margin || Math.abs(high) * margin || 1;
  return [low - room, high + room];
}

/** The scan for which `distance` is least, if that is within reach of the pointer. */
function closest(scans, distance) {
  let [best, least] = [null, REACH];
  for (const scan of scans) {
    const each = distance(scan);
    if (each <= least) [best, least] = [scan, each];
  }
  return best;
}

function spectraView({ plots, colours, kept, excluded, scaled }, steps) {
  const { axis, axis_unit, quantity, ranges } = plots;
  const { valueAt, picture } = spectraLines(plots, steps);
  const inWavenumbers = axis_unit === "cm-1";
  const paints = colours.map((each, scan) => (plots.excluded[scan] ? EXCLUDED : each));
  const order = [...excluded, ...kept];
  let placed;
  return {
    label: t("The spectra"),
    height: 300,
    scales: {
      x: { range: [axis[0], axis.at(-1)], dir: inWavenumbers ? -1 : 1 },
      y: { range: extent(scaled.flatMap((scan) => ranges[scan])) },
    },
    axes: [
      xAxis(`${inWavenumbers ? t("Wavenumber") : t("Wavelength")} (${axisUnit(axis_unit)})`),
      yAxis(term(QUANTITIES, quantity)),
    ],
    draw(context, x, y, box) {
      context.drawImage(picture(order, paints, x, y, box), 0, 0, box.width, box.height);
      placed = { columns: axis.map(x), y };
    },
    nearest(left, top) {
      const gaps = placed.columns.map((each) => Math.abs(each - left));
      const point = gaps.indexOf(Math.min(...gaps));
      return closest(order, (scan) => Math.abs(placed.y(valueAt(scan, point)) - top));
    },
    mark: (scan, x, y) =>
      new Path2D(`M${axis.map((each, at) => `${x(each)} ${y(valueAt(scan, at))}`).join("L")}`),
  };
}

function scoresView(shared, pair) {
  const { scores, explained } = shared.plots;
  const [across, up] = pair.map((at) => scores[at]);
  const title = (at) => `PC${at + 1} (${percent(explained[at])})`;
  const scale = (values) => ({ range: extent(shared.scaled.map((scan) => values[scan])) });
  return {
    ...scatter(shared, across, up),
    label: t("PCA scores"),
    scales: { x: scale(across), y: scale(up) },
    axes: [xAxis(title(pair[0])), yAxis(title(pair[1]))],
  };
}

function influenceView(shared) {
  const floored = (values) => values.map((each) => Math.max(each, SMALLEST_SCORE));
  const [across, up] = [shared.plots.t2, shared.plots.q].map(floored);
  const logs = (values) => [0.2, ...shared.scaled.map((scan) => Math.log10(values[scan]))];
  const end = (log) => Number((10 ** log).toPrecision(2)); // It may be labelled.
  const scale = (values) => ({ distr: 3, range: extent(logs(values)).map(end) });
  const dots = scatter(shared, across, up);
  const limit = { stroke: colour("bad"), dash: [5, 4] };
  return {
    ...dots,
    label: t("Hotelling's T² against the Q residual"),
    scales: { x: scale(across), y: scale(up) },
    axes: [
      xAxis(t("T² over its limit"), { space: 30 }),
      yAxis(t("Q over its limit"), { space: 14 }),
    ],
    draw(context, x, y, box) {
      strokeLine(context, [`${x(1)} 0`, `${x(1)} ${box.height}`], limit);
      strokeLine(context, [`0 ${y(1)}`, `${box.width} ${y(1)}`], limit);
      dots.draw(context, x, y, box);
    },
  };
}

/** An excluded scan is a cross, which waits at the edge if it lies beyond the others' range. */
function scatter({ colours, kept, excluded }, across, up) {
  const radius = kept.length > 1000 ? 2 : 3.5;
  const within = (place, size) => Math.min(Math.max(place, 5), size - 5);
  const scans = [...excluded, ...kept];
  let spots;
  return {
    height: 280,
    draw(context, x, y, { width, height }) {
      spots = across.map((each, at) => [within(x(each), width), within(y(up[at]), height)]);
      Object.assign(context, { strokeStyle: colour("muted"), lineWidth: 1.5, globalAlpha: 0.85 });
      for (const scan of excluded) context.stroke(new Path2D(`M${spots[scan]}m-4-4l8 8m0-8l-8 8`));
      for (const scan of kept) {
        context.fillStyle = css(colours[scan]);
        context.beginPath();
        context.arc(...spots[scan], radius, 0, 2 * Math.PI);
        context.fill();
      }
    },
    nearest: (left, top) =>
      closest(scans, (scan) => Math.hypot(spots[scan][0] - left, spots[scan][1] - top)),
    mark: (scan) => new Path2D(`M${spots[scan]}m-7 0a7 7 0 1 0 14 0a7 7 0 1 0-14 0`),
  };
}
