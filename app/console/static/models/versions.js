// A task's versions, and changing which one serves.

import { get, post, taskPath } from "../api.js";
import { html } from "../dom.js";
import { instrumentName } from "../format.js";
import { said, t } from "../language.js";
import { go, pageAddress } from "../navigation.js";
import { badge, modelBadges, modelWarning } from "../parts/badges.js";
import { askForChange, tell } from "../parts/dialog.js";
import { action, field, menu } from "../parts/forms.js";
import { actions, buttonLink, card, hint, link, when } from "../parts/layout.js";
import { caution } from "../parts/notices.js";
import { table } from "../parts/tables.js";
import { may } from "../session.js";
import { CARRIED, term } from "../terms.js";

const CHOICES = [
  ["", ""],
  ["refit", t("Refit them for this version")],
  ["drop", t("Drop them")],
];

export function versionsCard(history) {
  const { task, previous, versions } = history;
  function controls({ version, serving, broken }) {
    if (serving) return badge([t("Serving"), "good", "tick"]);
    if (broken) return null;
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
    [t("Samples"), (each) => each.samples, "number wide-only"],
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
  );
}

export const carriedList = (carried) =>
  html.ul(
    carried.map(({ instrument_id, outcome, cause }) =>
      html.li(
        `${instrumentName(instrument_id)} ${term(CARRIED, outcome)}`,
        cause && hint(said(cause)),
      ),
    ),
  );

export async function promote(history, version) {
  // If they cannot be listed, as when the serving model is broken, the choice is offered anyway.
  const corrections = await get(taskPath(history.task, "/corrections")).catch(() => null);
  const choice = menu("corrections", CHOICES, "", { required: corrections != null });
  changeOver(history, version, "/promote", {
    title: t("Promote version {version} of {task}", { ...history, version }),
    confirm: t("Promote"),
    fields: corrections?.items.length !== 0 && field(t("The instruments' corrections"), choice),
    body: { version },
  });
}

const rollBack = (history) =>
  changeOver(history, history.previous, "/rollback", {
    title: t("Roll back to version {previous}", history),
    confirm: t("Roll back"),
  });

function changeOver({ task, serving, versions }, version, route, { title, confirm, fields, body }) {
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
    ],
    done: t("Version {version} is serving.", { version }),
    submit: ({ reason, corrections }) =>
      post(taskPath(task, route), {
        ...body,
        reason,
        corrections: corrections || null,
        replacing: serving,
      }),
    then({ warnings, corrections }) {
      go(pageAddress("model", { task }));
      if (!warnings.length && !corrections.length) return;
      const content = [warnings.map((each) => caution(said(each))), carriedList(corrections)];
      tell(t("Version {version} is serving.", { version }), content);
    },
  });
}
