// The one thing that an operator must see from across the room.

import { html } from "../dom.js";
import { localTime, NONE } from "../format.js";
import { said, t } from "../language.js";
import { badge, isPartlyFit, isSimulated, simulatedBadge } from "../parts/badges.js";
import { icon } from "../parts/icons.js";
import { FINDINGS, STATUSES, VERDICTS, VOID } from "../terms.js";
import { findingBadge } from "./predictions.js";

const { div, li, p, section, ul } = html;

const MEANINGS = {
  pass: t("The result meets the specification, even allowing for its uncertainty."),
  fail: t("The result is outside the specification, even allowing for its uncertainty."),
  rejected: t("The model does not know this spectrum, so it gives no result."),
  suspect: t("The model has doubts about this scan. Use the result with care."),
};

const MEASURED = [t("Measured"), "info", "wave"];
const BY_AVERAGE = [t("Judged by its average"), "plain", "wave"];

const identityOf = ({ predictions }) =>
  Object.values(predictions ?? {}).find((each) => each.kind === "identity");

/** [state, meaning]. A doubt about the spectrum comes before anything about the product. */
function headline(result, model) {
  const { status, verdict, adulteration } = result;
  if (result.void) {
    const mark = { ...result.void, at: localTime(result.void.at) };
    return [VOID, t("Voided by {by} at {at}: {reason}", mark)];
  }
  if (status === "rejected") return [STATUSES.rejected, MEANINGS.rejected];
  if (status === "suspect") return [VERDICTS[verdict] ?? STATUSES.suspect, MEANINGS.suspect];
  if (adulteration)
    return [VERDICTS[verdict] ?? FINDINGS[adulteration.finding], said(adulteration.summary)];
  const identity = identityOf(result);
  if (!verdict) return unjudged(result, identity);
  const ofClaim = identity?.claimed != null && claimMeaning(identity, verdict);
  return [VERDICTS[verdict], ofClaim || (MEANINGS[verdict] ?? whyReview(result, model))];
}

/** Nothing, where the claim is not what decided the verdict. */
function claimMeaning({ matches, claimed }, verdict) {
  if (!matches.includes(claimed)) return t("The scan does not match {claimed}.", { claimed });
  if (matches.length > 1 && verdict === "review")
    return t("The scan matches {claimed}, but other materials too. Send it to the lab.", {
      claimed,
    });
  return verdict === "pass" && t("The scan matches {claimed}, and no other material.", { claimed });
}

function unjudged({ stream }, identity) {
  if (stream) return [MEASURED, t("A stream is judged by its averages, not scan by scan.")];
  if (!identity) return [MEASURED, t("No specification was set, so there is no pass or fail.")];
  const { length } = identity.matches;
  if (length === 1)
    return [
      [t("Identified"), "info", "wave"],
      t("No material was claimed, so there is no pass or fail."),
    ];
  return length
    ? [
        [t("Several matches"), "doubt", "query"],
        t("The library cannot tell these materials apart."),
      ]
    : [[t("No match"), "doubt", "query"], t("The scan matches no material of the library.")];
}

function whyReview(result, model) {
  if (isSimulated(model)) return t("A simulated model gives no pass or fail.");
  if (reasonsOf(result).length) return t("The result can neither pass nor fail:");
  if (model.fit_for_use === false && !isPartlyFit(model))
    return t("A model that is not fit for use gives no pass or fail.");
  return t("The result is too uncertain to pass or fail. Send the sample to the lab.");
}

const reasonsOf = ({ reasons, linked }) => [
  ...new Set([...reasons, ...(linked?.result.reasons ?? [])]),
];

/** A result's verdict in a table's cell. */
export function verdictBadge(result) {
  if (result.void) return badge(VOID);
  if (result.verdict) return badge(VERDICTS[result.verdict]);
  return result.stream ? badge(BY_AVERAGE) : NONE;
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
    result.product && p(t("Product: {product}", result)),
    simulatedBadge(model),
    result.adulteration && result.verdict && findingBadge(result.adulteration),
    state !== STATUSES[result.status] &&
      badge([t("Spectrum: {status}", { status: words }), tone, shape]),
  ];
  // Nothing that a simulated model says may look like a release.
  const shown = isSimulated(model) && state[1] === "good" ? [state[0], "info", state[2]] : state;
  return banner(shown, meaning, aside, reasonsOf(result));
}
