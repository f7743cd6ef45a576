// States in a word, a shape and a colour; and the marks of a simulated or unfit model.

import { html } from "../dom.js";
import { count, NONE } from "../format.js";
import { said, t } from "../language.js";
import { icon } from "./icons.js";
import { notice } from "./notices.js";

export function badge(state) {
  if (!state) return NONE;
  const [words, tone, shape] = state;
  return html.span({ class: `badge ${tone}` }, icon(shape), words);
}

/** Badges with how often each state occurs in `counts`. */
export const tallies = (states, counts) =>
  Object.entries(states)
    .filter(([code]) => counts[code])
    .map(([code, [words, ...look]]) => badge([`${words} ${count(counts[code])}`, ...look]));

export const isSimulated = (model) => model.trained_on === "simulated";

export const simulatedBadge = (model) =>
  isSimulated(model) && badge([t("Simulated"), "simulated", "flask"]);

export const isPartlyFit = ({ targets }) => targets?.some((each) => each.fit_for_use);

export const modelBadges = (model) => [
  simulatedBadge(model) || badge([t("Measured data"), "plain", "wave"]),
  !model.fit_for_use &&
    (isPartlyFit(model)
      ? badge([t("Partly fit for use"), "doubt", "warning"])
      : badge([t("Not fit for use"), "bad", "barred"])),
];

/** Goes above anything that a model has said, where that model cannot be relied on. */
export function modelWarning(model) {
  if (isSimulated(model)) {
    return notice(
      ["simulated", "flask"],
      html.strong(t("Simulated model.")),
      " ",
      t(
        "It learned from simulated spectra, so it says nothing about real samples. Train your own:",
      ),
      " ",
      html.code(`overtone train YOUR_DATA.csv --task ${model.task}`),
    );
  }
  const look = isPartlyFit(model) ? ["doubt", "warning"] : ["bad", "barred"];
  return model.fit_for_use === false && notice(look, said(model.fitness));
}
