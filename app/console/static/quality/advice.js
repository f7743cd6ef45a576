// The ways to recover from a drift, scored on the same lab values, with the best one to apply.

import { get, taskPath } from "../api.js";
import { fill, html } from "../dom.js";
import { number } from "../format.js";
import { said, t } from "../language.js";
import { pageAddress } from "../navigation.js";
import { badge } from "../parts/badges.js";
import { action } from "../parts/forms.js";
import { actions, buttonLink, card, hint } from "../parts/layout.js";
import { caution, notice, problemNotice } from "../parts/notices.js";
import { table } from "../parts/tables.js";
import { may } from "../session.js";
import { applyAdvice, leftOutList } from "./corrections.js";

const REMEDIES = {
  nothing: t("Do nothing"),
  bias: t("Correct the bias"),
  slope_and_bias: t("Correct slope and bias"),
  extend: t("Extend the calibration"),
};
const LINES = ["bias", "slope_and_bias"];

/** `about` has an `instrument_id`, and may have an `alarm`. The card fills when it is worked out. */
export function adviceCard(task, about) {
  const body = html.div({ class: "stack" });
  const path = taskPath(task, "/corrections");
  async function load() {
    fill(body, hint(t("Trying each remedy on the lab values…")));
    try {
      // The query is spelled out, because an empty instrument_id means the unnamed instrument.
      const advice = await get(`${path}/advice?${new URLSearchParams(about)}`);
      fill(body, adviceView(advice, await get(path), about));
    } catch (error) {
      fill(body, error.status === 422 ? notYet(error, task, about) : problemNotice(error, load));
    }
  }
  load();
  return card(t("What to do"), body);
}

const extendLink = (task, about) =>
  may("administer") &&
  buttonLink(pageAddress("calibrate", { task, extend: 1, ...about }), REMEDIES.extend);

const notYet = (error, task, about) => [
  caution(
    html.strong(t("There is no advice yet.")),
    html.p(said(error.message), " ", said(error.fix)),
  ),
  actions(
    buttonLink(pageAddress("lab-values", { task }), t("Lab values")),
    error.code === "no_value_target" && extendLink(task, about),
  ),
];

function adviceView(advice, corrections, about) {
  const { task, recommended, why, targets, left_out, notes } = advice;
  const score = (remedy) => [
    REMEDIES[remedy],
    ([, each]) => [
      each.recommended === remedy && [badge([t("Best choice"), "info", "tick"]), " "],
      number(each.rmsep[remedy], 2),
    ],
    "number",
  ];
  const listed = [
    [t("Target"), ([name]) => name],
    [t("Samples"), ([, each]) => each.samples, "number"],
    [t("The model's own error"), ([, each]) => number(each.validated_error, 2), "number"],
    ...Object.keys(REMEDIES).map(score),
  ];
  const line = LINES.findLast((remedy) =>
    Object.values(targets).some((each) => each.meanwhile === remedy),
  );
  const words =
    recommended === "extend"
      ? t("Meanwhile: {remedy}", { remedy: REMEDIES[line] })
      : REMEDIES[line];
  return [
    notice(
      ["info", "tick"],
      html.strong(t("Recommended: {remedy}", { remedy: REMEDIES[recommended] })),
      html.p(said(why)),
    ),
    table(listed, Object.entries(targets)),
    hint(
      t("Each figure is the error to expect (RMSEP). Lower is better."),
      " ",
      notes.map(said).join(" "),
    ),
    leftOutList(left_out),
    actions(
      recommended === "extend" && extendLink(task, about),
      line &&
        may("administer") &&
        action(
          words,
          () => applyAdvice(corrections, about, REMEDIES[line]),
          recommended !== "extend" && "primary",
        ),
    ),
  ];
}
