// Lots in a table, each with its verdict and what a person decided.

import { t } from "../language.js";
import { badge } from "../parts/badges.js";
import { link, when } from "../parts/layout.js";
import { table } from "../parts/tables.js";
import { VERDICTS } from "../terms.js";
import { DECISIONS, HELD } from "./terms.js";

const UNJUDGED = [t("Not judged yet"), "doubt", "query"];

export const lotLink = ({ task, lot }) => lot && link("lot", { task, lot }, lot);

const verdictOf = ({ verdict, sample_count }) =>
  badge(sample_count == null ? UNJUDGED : VERDICTS[verdict]);

export const lotTable = (lots, { tasks = false, decisions = true } = {}) =>
  table(
    [
      [t("Lot"), lotLink],
      tasks && [t("Task"), (each) => each.task],
      lots.some((each) => each.product) && [t("Product"), (each) => each.product],
      [t("Last scan"), (each) => when(each.last_measured_at)],
      [t("Samples"), (each) => each.sample_count, "number"],
      [t("Computed verdict"), verdictOf],
      decisions && [t("Decision"), (each) => badge(each.held ? HELD : DECISIONS[each.decision])],
    ],
    lots,
  );
