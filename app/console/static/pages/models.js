// A card for each task's serving model.

import { get } from "../api.js";
import { html } from "../dom.js";
import { axisRange, count, named, number, percent } from "../format.js";
import { said, t } from "../language.js";
import { packageZone } from "../models/packages.js";
import { badge, isSimulated, modelBadges } from "../parts/badges.js";
import { card, facts, hint, link, tabbedHeading } from "../parts/layout.js";
import { command, empty, notice } from "../parts/notices.js";
import { may } from "../session.js";

const MOST_TARGETS = 4;

export async function modelsPage() {
  const { tasks, broken } = await get("tasks");
  const ownFirst = [...tasks].sort((a, b) => isSimulated(a) - isSimulated(b));
  const names = tasks.map((each) => each.task);
  return [
    tabbedHeading("models"),
    broken.map(({ task, cause }) =>
      notice(
        ["bad", "warning"],
        link(
          "model",
          { task },
          names.includes(task)
            ? t("{task} has a problem.", { task })
            : t("{task} is not serving.", { task }),
        ),
        " ",
        said(cause),
      ),
    ),
    tasks.every(isSimulated) &&
      empty(
        t("Every model here is simulated."),
        t("To measure real samples, train on your own spectra and lab values:"),
        command("overtone train YOUR_DATA.csv --task NAME --target COLUMN"),
      ),
    html.div({ class: "columns tiles" }, ownFirst.map(tile)),
    may("administer") && packageZone({ tasks: names }),
  ];
}

const SCORES = {
  value: ({ metrics }) => `RMSE ${number(metrics.rmse, 2)}`,
  class: ({ metrics }) => `${t("Accuracy")} ${percent(metrics.accuracy)}`,
  identity: ({ materials }) => t("Materials: {count}", { count: count(materials.length) }),
};

function tile(model) {
  const score = (target) => [
    named(target.name, target.unit),
    SCORES[target.kind](target),
    model.targets.length > 1 &&
      target.fit_for_use === false && [" ", badge([t("Not fit for use"), "bad", "barred"])],
  ];
  const more = model.targets.length - MOST_TARGETS;
  const shown = card(
    [link("model", { task: model.task }, model.task), modelBadges(model)],
    hint(`${t("Version {version}", model)} · ${model.recipe} · ${axisRange(model)}`),
    facts(model.targets.slice(0, MOST_TARGETS).map(score)),
    more > 0 && hint(t("and {more} more", { more })),
    isSimulated(model) && hint(t("Scores on simulated data prove nothing about real samples.")),
  );
  shown.classList.toggle("of-simulated", isSimulated(model));
  return shown;
}
