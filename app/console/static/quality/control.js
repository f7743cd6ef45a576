// A control chart in its card, with its points as a table for those who cannot use the picture.

import { controlChart } from "../charts/samples.js";
import { fill } from "../dom.js";
import { instrumentName, number, withUnit } from "../format.js";
import { t } from "../language.js";
import { badge } from "../parts/badges.js";
import { card, folded, hint, recordLink, when } from "../parts/layout.js";
import { table } from "../parts/tables.js";
import { CHART_STATES, rulesText } from "./terms.js";

const COLUMNS = [
  [t("Scanned"), (each) => when(each.measured_at)],
  [t("Sample"), (each) => recordLink(each.record_id, each.sample_id)],
  [t("Instrument"), (each) => each.instrument_id],
  [t("Predicted"), (each) => number(each.predicted, 4), "number"],
  [t("Reference"), (each) => number(each.reference, 4), "number"],
  [t("Error, in SEPs"), (each) => each.score?.toFixed(1), "number"],
  [
    t("State"),
    (each) => [
      badge(CHART_STATES[each.state]),
      each.rules.length > 0 && hint(rulesText(each.rules)),
    ],
  ],
];

export function controlCard(title, chart, ...notes) {
  const states = Object.entries(chart.instruments).map(([id, state]) => {
    const [words, ...look] = CHART_STATES[chart.alarmed.includes(id) ? "action" : state];
    return badge([`${instrumentName(id)}: ${words}`, ...look]);
  });
  const size = (name) => withUnit(number(chart[name], 2), chart.unit);
  const points = folded(t("The points as a table"));
  const list = () => fill(points, points.firstChild, table(COLUMNS, [...chart.points].reverse()));
  points.addEventListener("toggle", list, { once: true });
  return card(
    [title, states],
    notes,
    controlChart(chart),
    chart.standard_error != null &&
      hint(
        t(
          "Predicted minus reference, modelled on ISO 12099. The expected SEP is {sep}, so without a correction it warns beyond ±{warning} and calls for action beyond ±{action}.",
          {
            sep: size("standard_error"),
            warning: size("warning_limit"),
            action: size("action_limit"),
          },
        ),
      ),
    points,
  );
}
