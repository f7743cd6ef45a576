// One result in full, as Measure and a record's page both show it.

import { get, taskPath } from "../api.js";
import { spectrumChart } from "../charts/spectrum.js";
import { html } from "../dom.js";
import { count, limitsText, number, percent } from "../format.js";
import { said, t } from "../language.js";
import { badge } from "../parts/badges.js";
import { card, facts, hint } from "../parts/layout.js";
import { problemNotice } from "../parts/notices.js";
import { targetsOf } from "../parts/tasks.js";
import { STATUSES, VERDICTS } from "../terms.js";
import { predictionBlocks, shareBars } from "./predictions.js";
import { verdictBanner } from "./verdict.js";

// A verdict must not wait long for its trimmings.
export const PATIENCE = { patience: 15 };

/** `model` is the card of the version that answered, or only its identity if that is gone. */
export async function resultView(result, identity) {
  const [{ model, drawing, failure }, linked] = await Promise.all([
    background(result, identity),
    result.linked && linkedCard(result.linked),
  ]);
  const spectrum = () =>
    drawing.values
      ? spectrumChart(model, drawing.values, result.bands_at_fault)
      : hint(t("This scan's spectrum is no longer kept."));
  const body = result.fractions
    ? cubeView(result, drawing?.specification)
    : [
        result.predictions &&
          card(null, predictionBlocks(result.predictions, targetsOf(model), drawing)),
        linked,
        card(
          t("Spectrum"),
          failure ? problemNotice(failure) : spectrum(),
          result.correction != null &&
            hint(t("Drawn after any transfer to the reference instrument.")),
        ),
      ];
  const banner = verdictBanner(result, model);
  return { model, banner, body, content: [banner, body] };
}

/** The model's card and the result's drawing. A result is shown even if they cannot be had. */
async function background({ id }, identity) {
  const [found, drawn] = await Promise.allSettled([
    get(taskPath(identity.task), { version: identity.version }, PATIENCE),
    get(`/console/records/${id}/drawing`, {}, PATIENCE),
  ]);
  return {
    model: found.value?.sha256 === identity.sha256 ? found.value : identity,
    drawing: drawn.value,
    failure: drawn.reason ?? found.reason,
  };
}

/** What the identified material's own calibration gave. */
async function linkedCard({ result, model: identity }) {
  const { model, drawing } = await background(result, identity);
  return card(
    [
      t("Values from {task}", identity),
      result.status !== "ok" && badge(STATUSES[result.status]),
      result.verdict && badge(VERDICTS[result.verdict]),
    ],
    result.predictions
      ? predictionBlocks(result.predictions, targetsOf(model), drawing)
      : hint(t("The model does not know this spectrum, so it gives no result.")),
  );
}

function cubeView(
  { id, cube, fractions, legend, note, pixels, unknown_fraction, masked_fraction },
  specification,
) {
  const shares = Object.entries(fractions).map(([name, share]) => [name, share, legend[name]]);
  const inPercent = (share) => (share == null ? null : number(100 * share, 6));
  const limits = Object.entries(specification?.shares ?? {}).map(
    ([name, { low, high }]) =>
      `${name} ${limitsText({ low: inPercent(low), high: inPercent(high) }, "%")}`,
  );
  const map = `/console/records/${id}/map`;
  return html.div(
    { class: "columns cube" },
    card(
      [t("Map"), cube.simulated && badge([t("Simulated cube"), "simulated", "flask"])],
      html.a(
        { href: map, target: "_blank" },
        html.img({ src: map, alt: t("The class of each pixel") }),
      ),
    ),
    card(
      t("Shares"),
      shareBars(
        [...shares.sort(([, a], [, b]) => b - a), [t("No known class"), unknown_fraction]],
        2,
      ),
      limits.length > 0 && hint(t("Specification: {limits}", { limits: limits.join(", ") })),
      hint(said(note)),
      facts([
        [t("Cube"), t("{samples} × {lines} pixels, {bands} bands", cube)],
        [t("Pixels of sample"), count(pixels.sample)],
        [t("Masked"), percent(masked_fraction)],
      ]),
    ),
  );
}
