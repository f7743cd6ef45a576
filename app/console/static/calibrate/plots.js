// The card of the three plots, with the column that colours them.

import { keyEntry, lineKey, colour } from "../charts/plot.js";
import { html } from "../dom.js";
import { named, number, withUnit } from "../format.js";
import { t } from "../language.js";
import { recall, remember } from "../memory.js";
import { field, menu } from "../parts/forms.js";
import { card, columns, hint } from "../parts/layout.js";
import { colouring } from "./colours.js";
import { askToExclude } from "./exclusions.js";
import { linkedPlots } from "./linked-plots.js";
import { live } from "./workspace.js";

const PAIRS = ["1, 2", "1, 3", "2, 3", "3, 4"];

export function plotsCard(work) {
  const memory = `plots of ${work.state.id}`;
  const view = recall(memory, {});
  function onchange({ target }) {
    view[target.name] = target.value;
    remember(memory, view);
    part.update();
  }
  const part = live(
    () => [work.previewId, view],
    () => work.preview.plots && drawn(work, view, onchange),
  );
  return part;
}

function drawn(work, view, onchange) {
  const { plots, columns: known } = work.preview;
  const wanted = view.colour ?? work.state.plan.targets[0]?.name;
  const column = known.find((each) => each.name === wanted);
  const pairs = PAIRS.filter((pair) => pair.at(-1) <= plots.scores.length);
  const pair = pairs.includes(view.pair) ? view.pair : PAIRS[0];
  const { colours, key } = colouring(column, plots.excluded);

  function name(scan) {
    const value = column?.values[scan];
    const parts = [
      plots.names[scan],
      value != null && `${column.name} ${withUnit(number(value, 6), column.unit)}`,
      plots.excluded[scan] && t("Excluded"),
    ];
    return parts.filter(Boolean).join(" · ");
  }
  const { figures, point } = linkedPlots({
    plots,
    steps: work.spectra,
    colours,
    pair: pair.split(", ").map((each) => each - 1),
    name,
    choose: (scan) => askToExclude(work, plots.names[scan]),
  });
  work.point = point;

  const options = [
    ["", t("Nothing")],
    ...known.map((each) => [each.name, named(each.name, each.unit)]),
  ];
  const controls = [
    field(t("Colour by"), menu("colour", options, column?.name, { onchange })),
    pairs.length > 1 &&
      field(
        t("Components"),
        menu(
          "pair",
          pairs.map((each) => [each, each]),
          pair,
          { onchange },
        ),
      ),
  ];
  const [spectra, ...scatters] = figures;
  return card(
    [t("3. Look at the samples"), controls],
    { class: "card linked" },
    spectra,
    columns(scatters),
    html.div(
      { class: "key" },
      key,
      plots.excluded.includes(true) &&
        keyEntry(t("Excluded"), "M13 2l8 8m0-8l-8 8", {
          stroke: colour("muted"),
          "stroke-width": 1.5,
        }),
      scatters.length > 0 &&
        lineKey(t("Control limit"), { stroke: colour("bad"), width: 1, dash: [5, 4] }),
    ),
    hint(
      scatters.length
        ? t(
            "Point at a scan to name it, and click to exclude it. A high T² is an extreme sample, which may be worth keeping. A high Q is a spectrum of another shape, often a bad scan.",
          )
        : t("There are too few samples or points for a PCA."),
    ),
  );
}
