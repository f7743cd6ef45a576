// A spectrum over the calibration's range, with the bands at fault.

import { axisUnit, number } from "../format.js";
import { t } from "../language.js";
import { QUANTITIES, term } from "../terms.js";
import { colour, keyEntry, layer, lineKey, plot, strokeLine, xAxis, yAxis } from "./plot.js";

const NARROWEST_BAND = 6;
const HATCH = 7;

/** Without `values`, the calibration alone. */
export function spectrumChart(model, values = null, bands = []) {
  const { axis, envelope } = model;
  const rising = (each) => (axis[0] > axis.at(-1) ? [...each].reverse() : each);
  const data = [axis, envelope.high, envelope.low, envelope.mean, values]
    .filter(Boolean)
    .map(rising);
  const unit = axisUnit(model.axis_unit);
  const inWavenumbers = model.axis_unit === "cm-1";
  const mean = { stroke: colour("muted"), width: 1, dash: [4, 3] };
  const scan = { stroke: colour("accent"), width: 2 };
  const edge = { stroke: colour("line"), width: 1 };
  const lines = [edge, edge, mean, values && scan].filter(Boolean);
  const ranges = bands.map((band) => [...new Set(band.map((end) => number(end, 4)))].join("–"));

  return plot({
    label: values ? t("The spectrum over the calibration's range") : t("The calibration's range"),
    data,
    options: {
      scales: { x: { time: false, dir: inWavenumbers ? -1 : 1 } },
      axes: [
        xAxis(`${inWavenumbers ? t("Wavenumber") : t("Wavelength")} (${unit})`),
        yAxis(term(QUANTITIES, model.quantity)),
      ],
      series: [{}, ...lines.map((line) => ({ ...line, points: { show: false } }))],
      bands: [{ series: [1, 2], fill: colour("envelope") }],
      hooks: { draw: bands.map((band) => layer(hatch(band))) },
    },
    key: [
      values && lineKey(t("This scan"), scan),
      keyEntry(t("Calibration range"), "M0 0h24v12H0z", { fill: colour("envelope") }),
      lineKey(t("Calibration mean"), mean),
      bands.length > 0 &&
        keyEntry(
          t("At fault: {bands}", { bands: `${ranges.join(", ")} ${unit}` }),
          "M0 12L12 0M6 12L18 0M12 12L24 0",
          {
            stroke: colour("bad"),
          },
        ),
    ],
    describe: (index) => `${number(data[0][index], 5)} ${unit}: ${number(data.at(-1)[index], 4)}`,
  });
}

const hatch = (band) => (context, x, _, box) => {
  const [one, other] = band.map(x);
  const width = Math.max(Math.abs(other - one), NARROWEST_BAND);
  const start = (one + other - width) / 2;
  const [left, right] = [Math.max(start, 0), Math.min(start + width, box.width)];
  if (right <= left) return;
  context.beginPath();
  context.rect(left, 0, right - left, box.height);
  context.clip();
  context.fillStyle = colour("bad");
  context.fillRect(left, 0, right - left, 3);
  context.globalAlpha = 0.3;
  for (let at = left; at < right + box.height; at += HATCH) {
    strokeLine(
      context,
      [
        [at, 0],
        [at - box.height, box.height],
      ],
      { stroke: colour("bad") },
    );
  }
};
