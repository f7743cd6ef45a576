// The list of this sitting's drops, each of which can be put on show again.

import { html } from "../dom.js";
import { localTime } from "../format.js";
import { t } from "../language.js";
import { badge, tallies } from "../parts/badges.js";
import { action } from "../parts/forms.js";
import { actions, card, hint } from "../parts/layout.js";
import { STATUSES, VERDICTS, VOID } from "../terms.js";
import { listing } from "./sending.js";
import { outcomeCounts, show, sitting } from "./sitting.js";

const { div, li, ul } = html;

const STATES = {
  fail: VERDICTS.fail,
  rejected: STATUSES.rejected,
  suspect: STATUSES.suspect,
  review: VERDICTS.review,
  unmatched: [t("Not identified"), "doubt", "query"],
  measured: [t("Measured"), "info", "wave"],
  pass: VERDICTS.pass,
  void: VOID,
};

export const outcomeTallies = (counts) => tallies(STATES, counts);

export const dropName = ({ rows, label }) =>
  rows ? listing([...new Set(rows.map(({ name }) => name))]) : label;

export function dropState(drop) {
  const { rows, problem } = drop;
  if (problem?.code === "no_answer") return badge([t("No answer"), "bad", "warning"]);
  if (problem) return badge([t("Not measured"), "bad", "warning"]);
  if (!rows) return badge([t("Measuring…"), "plain", "dash"]);
  return rows.length > 1 ? outcomeTallies(outcomeCounts([drop])) : badge(STATES[rows[0].outcome]);
}

export function dropList() {
  const item = (drop) =>
    li(
      { "aria-current": sitting.shown.includes(drop.id) && "true" },
      div(
        action(dropName(drop), () => show([drop]), "link"),
        hint([localTime(drop.at).slice(-8), drop.task].join(" · ")),
      ),
      actions(dropState(drop)),
    );
  return sitting.drops.length > 0 && card(t("This sitting"), ul(sitting.drops.map(item)));
}
