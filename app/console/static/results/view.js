// One result in full, as Measure and a record's page both show it.

import { get, taskPath } from "../api.js";
import { spectrumChart } from "../charts/spectrum.js";
import { html } from "../dom.js";
import { count, percent } from "../format.js";
import { said, t } from "../language.js";
import { badge } from "../parts/badges.js";
import { card, facts, hint } from "../parts/layout.js";
import { problemNotice } from "../parts/notices.js";
import { predictionBlocks, shareBars } from "./predictions.js";
import { verdictBanner } from "./verdict.js";

/** `model` is the card of the version that answered, or only its identity if that is gone. */
export async function resultView(result, identity) {
  const [found, drawn] = await Promise.allSettled([
    get(taskPath(identity.task), { version: identity.version }),
    result.fractions ? undefined : get(`/console/records/${result.id}/drawing`),
  ]);
  const model = found.value?.sha256 === identity.sha256 ? found.value : identity;
  const failure = drawn.reason ?? found.reason;
  const body = result.fractions
    ? cubeView(result)
    : [
        result.predictions &&
          card(null, predictionBlocks(result.predictions, model.targets, drawn.value)),
        card(
          t("Spectrum"),
          failure
            ? problemNotice(failure)
            : spectrumChart(model, drawn.value.values, result.bands_at_fault),
          result.correction != null &&
            hint(t("Drawn after any transfer to the reference instrument.")),
        ),
      ];
  return { model, content: [verdictBanner(result, model), body] };
}

function cubeView({
  id,
  cube,
  fractions,
  legend,
  note,
  pixels,
  unknown_fraction,
  masked_fraction,
}) {
  const shares = Object.entries(fractions).map(([name, share]) => [name, share, legend[name]]);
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
      hint(said(note)),
      facts([
        [t("Cube"), t("{samples} × {lines} pixels, {bands} bands", cube)],
        [t("Pixels of sample"), count(pixels.sample)],
        [t("Masked"), percent(masked_fraction)],
      ]),
    ),
  );
}
