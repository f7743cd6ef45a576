// The one thing that an operator must see from across the room.

import { html } from "../dom.js";
import { said, t } from "../language.js";
import { badge, isSimulated, simulatedBadge } from "../parts/badges.js";
import { icon } from "../parts/icons.js";
import { FINDINGS, STATUSES, VERDICTS } from "../terms.js";

const { div, li, p, section, ul } = html;

const MEANINGS = {
  pass: t("The result meets the specification, even allowing for its uncertainty."),
  fail: t("The result is outside the specification, even allowing for its uncertainty."),
  rejected: t("The model does not know this spectrum, so it gives no result."),
  suspect: t("The model has doubts about this scan. Use the result with care."),
};

/** [state, meaning]. A doubt about the spectrum comes before anything about the product. */
function headline({ status, verdict, adulteration, fractions }, model) {
  if (status === "rejected") return [STATUSES.rejected, MEANINGS.rejected];
  if (adulteration) return [FINDINGS[adulteration.finding], said(adulteration.summary)];
  if (status === "suspect") return [VERDICTS[verdict] ?? STATUSES.suspect, MEANINGS.suspect];
  if (verdict === "review") return [VERDICTS.review, whyReview(model, fractions)];
  if (verdict) return [VERDICTS[verdict], MEANINGS[verdict]];
  return [
    [t("Measured"), "info", "wave"],
    t("No specification was set, so there is no pass or fail."),
  ];
}

function whyReview(model, isCube) {
  if (isCube) return t("A specification does not judge a cube.");
  if (isSimulated(model)) return t("A simulated model gives no pass or fail.");
  if (model.fit_for_use === false)
    return t("A model that is not fit for use gives no pass or fail.");
  return t("The result is too uncertain to pass or fail. Send the sample to the lab.");
}

export function banner([words, tone, shape], meaning, aside, reasons = []) {
  return section(
    { class: `verdict ${tone}` },
    icon(shape),
    div(p({ class: "word" }, words), p(meaning)),
    div({ class: "aside" }, aside),
    reasons.length > 0 && ul(reasons.map((reason) => li(said(reason)))),
  );
}

export function verdictBanner(result, model) {
  const [state, meaning] = headline(result, model);
  const [words, tone, shape] = STATUSES[result.status];
  const aside = [
    result.sample_id != null && p({ class: "sample" }, result.sample_id),
    simulatedBadge(model),
    state !== STATUSES[result.status] &&
      badge([t("Spectrum: {status}", { status: words }), tone, shape]),
  ];
  // Nothing that a simulated model says may look like a release.
  const shown = isSimulated(model) && state[1] === "good" ? [state[0], "info", state[2]] : state;
  return banner(shown, meaning, aside, result.reasons);
}
