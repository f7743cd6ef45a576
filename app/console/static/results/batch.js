// What one drop of files gave: a result, or a list of them with one in full.

import { fill, html } from "../dom.js";
import { count } from "../format.js";
import { t } from "../language.js";
import { pageAddress } from "../navigation.js";
import { badge } from "../parts/badges.js";
import { action } from "../parts/forms.js";
import { actions, buttonLink, card, hint } from "../parts/layout.js";
import { table } from "../parts/tables.js";
import { may } from "../session.js";
import { STATUSES, VERDICTS } from "../terms.js";
import { resultSummary } from "./predictions.js";
import { resultView } from "./view.js";

const MOST_ROWS = 200;

// The worst comes first, so that a pass on show never hides a failure further down.
const severity = ({ result: { verdict, status, adulteration } }) =>
  [
    verdict === "fail" || adulteration?.finding === "adulterated",
    status === "rejected",
    status === "suspect",
    verdict === "review" || adulteration?.finding === "inconclusive",
    true,
  ].indexOf(true);

/** Badges with how often each state occurs in `counts`. */
export const tallies = (states, counts) =>
  Object.entries(states)
    .filter(([code]) => counts[code])
    .map(([code, [words, ...look]]) => badge([`${words} ${count(counts[code])}`, ...look]));

/** `answers` are [{result, model}]. */
export async function batchView(answers) {
  const rows = answers
    .map((answer, index) => ({ ...answer, name: answer.result.sample_id ?? `#${index + 1}` }))
    .sort((a, b) => severity(a) - severity(b))
    .slice(0, MOST_ROWS);
  const detail = html.div({ class: "stack" });
  let chosen;

  async function choose(row) {
    chosen = row;
    rows.forEach((each) => each.button.setAttribute("aria-pressed", each === row));
    const { content } = await resultView(row.result, row.model);
    const record = pageAddress("record", { id: row.result.id });
    if (chosen === row)
      fill(detail, content, may("read") && actions(buttonLink(record, t("Open the record"))));
  }

  for (const row of rows) row.button = action(row.name, () => choose(row), "link");
  await choose(rows[0]);
  if (answers.length === 1) return [...detail.children];

  const counted = (field) => {
    const counts = {};
    for (const { result } of answers) counts[result[field]] = (counts[result[field]] ?? 0) + 1;
    return counts;
  };
  const list = table(
    [
      [t("Sample"), (row) => row.button],
      [t("Result"), (row) => resultSummary(row.result)],
      [t("Spectrum"), (row) => badge(STATUSES[row.result.status])],
      [t("Verdict"), (row) => badge(VERDICTS[row.result.verdict])],
    ],
    rows,
  );
  list.classList.toggle("short", rows.length > 4);
  const title = t("{count} results, worst first", { count: count(answers.length) });
  return [
    card(
      [
        title,
        tallies(VERDICTS, counted("verdict")),
        tallies(STATUSES, { ...counted("status"), ok: 0 }),
      ],
      list,
      answers.length > MOST_ROWS &&
        hint(t("The first {count} are listed. History has them all.", { count: MOST_ROWS })),
    ),
    detail,
  ];
}
