// A waiting version beside the serving one, on the same stored spectra and lab values.

import { get, taskPath } from "../api.js";
import { count, named, number, percent } from "../format.js";
import { said, t } from "../language.js";
import { carriedList, promote } from "../models/versions.js";
import { pageAddress } from "../navigation.js";
import { badge, modelBadges, modelWarning, tallies } from "../parts/badges.js";
import { action } from "../parts/forms.js";
import {
  actions,
  buttonLink,
  card,
  columns,
  crumb,
  folded,
  heading,
  hint,
  recordLink,
} from "../parts/layout.js";
import { caution, empty } from "../parts/notices.js";
import { table } from "../parts/tables.js";
import { may } from "../session.js";
import { STATUSES, VERDICTS } from "../terms.js";

const SIDES = ["serving", "candidate"];
const MOST_SAMPLES = 100;

export async function comparisonPage({ task = "-", version }) {
  const history = await get(taskPath(task, "/versions"));
  if (version === history.serving) return alreadyServing(history);
  const comparison = await get(taskPath(task, "/comparison"), { version });
  const { calculated } = await get(taskPath(task), { version });
  const { candidate, serving, corrections } = comparison;
  const model = (side) =>
    history.versions.find((each) => each.version === comparison[side].version);
  const names = {
    serving: t("Version {version} (serving)", serving),
    candidate: t("Version {version}", candidate),
  };
  const targets = Object.entries(comparison.targets).map(([name, each]) =>
    targetCard(
      [...model("candidate").targets, ...calculated].find((target) => target.name === name),
      each,
      names,
    ),
  );
  const listed = sideBySide(names, (row, side) => row(comparison[side], side));
  const rows = [
    [t("Trained on"), (_, side) => actions(modelBadges(model(side)))],
    [t("Recipe"), (_, side) => model(side).recipe],
    [t("Spectrum"), ({ statuses }) => actions(tallies(STATUSES, statuses))],
    Object.keys(VERDICTS).some((each) => each in serving.verdicts) && [
      t("Verdict"),
      ({ verdicts }) => actions(tallies(VERDICTS, verdicts)),
    ],
  ];
  return [
    crumb(task, "model", { task }),
    heading(
      t("Version {candidate} against version {serving}", {
        candidate: candidate.version,
        serving: serving.version,
      }),
      may("administer") &&
        action(t("Promote"), () => promote(history, candidate.version), "primary"),
    ),
    modelWarning({ task, ...model("candidate") }),
    comparison.notes.map((note) => caution(said(note))),
    candidate.statuses.rejected > (serving.statuses.rejected ?? 0) &&
      caution(
        t(
          "Version {version} rejects {rejected} of these spectra, which is more than the serving one does.",
          { ...candidate, ...candidate.statuses },
        ),
      ),
    candidate.unreadable > 0 &&
      caution(
        t("Spectra that version {version} cannot read: {unreadable}.", candidate),
        " ",
        said(candidate.unreadable_cause),
      ),
    comparison.spectra
      ? columns(
          card(
            t("Stored spectra replayed: {count}", { count: count(comparison.spectra) }),
            table(listed, rows.filter(Boolean)),
            hint(t("Verdicts that would change: {changed_verdicts}", comparison)),
          ),
          targets,
        )
      : empty(
          t("Nothing to compare on yet."),
          t("Measure some samples and enter their lab values, or read both training reports."),
        ),
    corrections.length > 0 && card(t("If the corrections are refitted"), carriedList(corrections)),
  ];
}

/** Where Back leads after a promotion. */
const alreadyServing = ({ task, serving, previous }) => [
  crumb(task, "model", { task }),
  heading(t("Version {version} is serving.", { version: serving })),
  previous &&
    actions(
      buttonLink(
        pageAddress("comparison", { task, version: previous }),
        t("Compare it with version {previous}", { previous }),
      ),
    ),
];

/** Columns for rows of [words, something that `cell` reads for each side]. */
const sideBySide = (names, cell, kind) => [
  [t("Figure"), ([words]) => words],
  ...SIDES.map((side) => [names[side], ([, row]) => cell(row, side), kind]),
];

function targetCard(target, compared, names) {
  const { better, serving, rms_difference, changed_labels, samples, left_out } = compared;
  const rows =
    target.kind === "value"
      ? [
          ["RMSEP", (each) => number(each.rmsep)],
          [t("Bias"), (each) => number(each.bias)],
          ["SEP", (each) => number(each.sep)],
          [t("Within the interval"), (each) => percent(each.coverage)],
        ]
      : [
          [t("Accuracy"), (each) => percent(each.accuracy)],
          [t("Among the plausible classes"), (each) => percent(each.coverage)],
        ];
  const finding = better
    ? [
        t("{version} is closer to the lab", { version: names[better] }),
        ...(better === "candidate" ? ["good", "tick"] : ["doubt", "warning"]),
      ]
    : [t("No clear difference"), "plain", "dash"];
  const listed = [
    [t("Sample"), (each) => recordLink(each.record_id, each.sample_id)],
    [t("Lab value"), (each) => each.lab, "number"],
    ...SIDES.map((side) => [names[side], (each) => number(each[side], 4), "number"]),
  ];
  return card(
    [named(target.name, target.unit), serving.n > 0 && badge(finding)],
    serving.n > 0
      ? table(
          sideBySide(names, (row, side) => row(compared[side]), "number"),
          [[t("Lab values"), (each) => each.n], ...rows],
        )
      : caution(
          t(
            "Neither can be called better yet. That needs lab values for samples that both accept, and that neither was trained on.",
          ),
        ),
    rms_difference != null &&
      hint(t("The two differ by {size} (root mean square).", { size: number(rms_difference, 2) })),
    changed_labels != null &&
      hint(t("The two differ on {share} of the labels.", { share: percent(changed_labels) })),
    left_out.correction > 0 &&
      hint(t("Left out, because a correction was fitted to them: {correction}", left_out)),
    samples.length > 0 &&
      folded(
        t("Sample by sample"),
        table(listed, samples.slice(0, MOST_SAMPLES)),
        samples.length > MOST_SAMPLES &&
          hint(t("and {more} more", { more: samples.length - MOST_SAMPLES })),
      ),
  );
}
