// One instrument's diagnostics by day, each as a share of its limit.

import { instrumentName, percent } from "../format.js";
import { t } from "../language.js";
import { CHECKS, term } from "../terms.js";
import { colour, layer, lineKey, plot, strokeLine, xAxis, yAxis } from "./plot.js";

const DAY = 864e5;
const LIMIT = { stroke: colour("bad"), width: 1.5 };
// More lines than these could not be told apart. The page's table has every check.
const LINES = [
  { stroke: colour("accent"), width: 2 },
  { stroke: colour("amber"), width: 2, dash: [7, 3] },
  { stroke: colour("muted"), width: 2, dash: [2, 3] },
];

export function driftChart({ instrument_id, days, checks_at_fault }, limits) {
  const shares = (check) =>
    days.map(({ diagnostics }) =>
      check in diagnostics ? diagnostics[check] / limits[check] : null,
    );
  const atFault = (check) => checks_at_fault.includes(check);
  const checks = Object.keys(limits)
    .sort((a, b) => atFault(b) - atFault(a) || shares(b).at(-1) - shares(a).at(-1))
    .slice(0, LINES.length);
  const dates = days.map(({ day }) => Date.parse(day) / DAY);
  const rows = checks.map(shares);
  const dash = (line) => line.dash?.map((length) => length * devicePixelRatio);

  return plot({
    label: t("Diagnostics of {instrument} by day", { instrument: instrumentName(instrument_id) }),
    height: 220,
    data: [dates, ...rows],
    options: {
      scales: {
        x: { time: false, range: [dates[0] - 0.5, dates.at(-1) + 0.5] },
        y: { range: [0, 1.15 * Math.max(1, ...rows.flat())] },
      },
      axes: [
        xAxis(undefined, {
          incrs: [1, 2, 7, 14, 30, 90, 365, 3650],
          values: (_, splits) =>
            splits.map((each) => new Date(each * DAY).toISOString().slice(5, 10)),
        }),
        yAxis(t("Share of the limit"), {
          values: (_, splits) => splits.map((each) => percent(each, 0)),
        }),
      ],
      series: [
        {},
        ...checks.map((_, index) => ({
          ...LINES[index],
          dash: dash(LINES[index]),
          points: { show: true, size: 5, fill: LINES[index].stroke },
        })),
      ],
      hooks: {
        draw: [
          layer((context, _, y, box) =>
            strokeLine(
              context,
              [
                [0, y(1)],
                [box.width, y(1)],
              ],
              LIMIT,
            ),
          ),
        ],
      },
    },
    key: [
      checks.map((check, index) => lineKey(term(CHECKS, check), LINES[index])),
      lineKey(t("Limit"), LIMIT),
    ],
    describe: (index) =>
      `${days[index].day}: ${rows.map((each) => percent(each[index], 0)).join(", ")}`,
  });
}
