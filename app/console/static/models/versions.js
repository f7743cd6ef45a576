// A task's versions, and changing which one serves.

import { get, post, Problem, taskPath } from "../api.js";
import { html } from "../dom.js";
import { instrumentName } from "../format.js";
import { said, t } from "../language.js";
import { go, pageAddress } from "../navigation.js";
import { badge, modelBadges, modelWarning } from "../parts/badges.js";
import { askForChange, tell } from "../parts/dialog.js";
import { action, field, menu, numberInput, typedNumber } from "../parts/forms.js";
import { actions, buttonLink, card, facts, hint, link, when } from "../parts/layout.js";
import { caution } from "../parts/notices.js";
import { table } from "../parts/tables.js";
import { may } from "../session.js";
import { term } from "../terms.js";
import { packageZone } from "./packages.js";

const CARRIED = {
  kept: t("Keeps its correction"),
  refitted: t("Has its correction refitted"),
  dropped: t("Loses its correction"),
  needs_none: t("Needs no correction"),
  unknown: t("Is suspect until it is corrected"),
};
const CHOICES = [
  ["", ""],
  ["refit", t("Refit them for this version")],
  ["drop", t("Drop them")],
];

export function versionsCard(history) {
  const { task, previous, versions } = history;
  function controls({ version, serving, broken }) {
    if (broken) return badge([t("Cannot serve"), "bad", "barred"]);
    if (serving) return badge([t("Serving"), "good", "tick"]);
    return actions(
      buttonLink(pageAddress("comparison", { task, version }), t("Compare")),
      may("administer") && action(t("Promote"), () => promote(history, version)),
    );
  }
  const listed = [
    [
      t("Version"),
      ({ version }) => link("model", { task, version }, t("Version {version}", { version })),
      "tight",
    ],
    [t("Trained"), (each) => when(each.created_at)],
    [t("Recipe"), (each) => each.recipe],
    [t("Samples"), (each) => each.samples, "number"],
    [
      t("Trained on"),
      (each) => (each.broken ? caution(said(each.broken)) : actions(modelBadges(each))),
    ],
    [t("State"), controls],
  ];
  const back =
    previous &&
    may("administer") &&
    action(t("Roll back to version {previous}", history), () => rollBack(history));
  return card(
    [t("Versions"), back],
    table(listed, versions),
    versions.length === 1 &&
      hint(
        t(
          "Train again under the same task name, and the new version waits here to be compared and promoted.",
        ),
      ),
    may("administer") && packageZone({ task }),
  );
}

/** Where the store's folder disagrees with the history. Promoting again rewrites its pointer. */
export const storeProblems = ({ task, serving, problems }) =>
  problems.map((problem) =>
    caution(
      html.p(said(problem)),
      problem.includes("serving.json") &&
        may("administer") &&
        action(t("Keep version {serving}", { serving }), () =>
          askForChange({
            title: t("Keep version {serving}", { serving }),
            confirm: t("Save"),
            done: t("Version {version} is serving.", { version: serving }),
            submit: ({ reason }) =>
              post(taskPath(task, "/promote"), { version: serving, replacing: serving, reason }),
          }),
        ),
    ),
  );

export const carriedText = (outcome) => term(CARRIED, outcome);

export const carriedList = (carried) =>
  facts(
    carried.map(({ instrument_id, outcome, cause }) => [
      instrumentName(instrument_id),
      carriedText(outcome),
      cause && hint(said(cause)),
    ]),
  );

export async function promote(history, version) {
  // If they cannot be listed, as when the serving model is broken, the choice is offered anyway.
  const corrections = await get(taskPath(history.task, "/corrections")).catch(() => null);
  const corrected = corrections?.instruments.some((each) => each.state === "corrected") ?? true;
  const choice = menu("corrections", CHOICES, "", { required: corrections != null });
  changeOver(history, version, "/promote", {
    title: t("Promote version {version} of {task}", { ...history, version }),
    confirm: t("Promote"),
    fields: corrected && field(t("The instruments' corrections"), choice),
    body: { version },
  });
}

const rollBack = (history) =>
  changeOver(history, history.previous, "/rollback", {
    title: t("Roll back to version {previous}", history),
    confirm: t("Roll back"),
  });

/** The service names a change of unit by refusing, and the form then asks for its factor. */
function unitFactors() {
  const targets = [];
  const fields = html.div({ class: "stack" });
  const read = (values) =>
    Object.fromEntries(
      targets.map((target, at) => [target, typedNumber(values[`factor-${at}`], `factor-${at}`)]),
    );
  function ask({ target, old, new: unit }) {
    const name = `factor-${targets.push(target) - 1}`;
    const units = { target, old: old || t("no unit"), new: unit || t("no unit") };
    fields.append(
      field(
        t("{target}: how many {new} make 1 {old}?", units),
        numberInput(name, { required: true }),
        t("Its limits, biases, certified values and lab values are multiplied by this."),
      ),
    );
    return new Problem({
      cause: t(
        "This version gives {target} in {new}, but its limits and lab values are in {old}.",
        units,
      ),
      fix: t("Give the factor between them, such as 10 from % to g/kg."),
      field: name,
    });
  }
  return { fields, read, ask };
}

function changeOver({ task, serving, versions }, version, route, { title, confirm, fields, body }) {
  const factors = unitFactors();
  const done = t("Version {version} is serving.", { version });
  async function submit(values) {
    const { reason, corrections } = values;
    const choices = { corrections: corrections || null, restate: factors.read(values) };
    try {
      return await post(taskPath(task, route), { ...body, ...choices, reason, replacing: serving });
    } catch (error) {
      throw error.code === "unit_changes" ? factors.ask(error.parameters) : error;
    }
  }
  function then({ warnings, corrections, restated }) {
    go(pageAddress("model", { task }));
    const notes = [
      ...warnings.map(said),
      ...restated.map((each) =>
        t(
          "Limits and lab values of {target} were multiplied by {factor}. Send its lab values in the new unit from now on.",
          each,
        ),
      ),
    ];
    if (notes.length || corrections.length)
      tell(done, [notes.map((each) => caution(each)), carriedList(corrections)]);
  }
  askForChange({
    title,
    confirm,
    content: [
      html.p(
        t("From then on, version {version} gives every result instead of version {serving}.", {
          version,
          serving,
        }),
      ),
      modelWarning({ task, ...versions.find((each) => each.version === version) }),
      fields,
      factors.fields,
    ],
    done,
    submit,
    then,
  });
}
