// Which task, version, instrument and product a page of charts is about.

import { get, taskPath } from "../api.js";
import { t } from "../language.js";
import { modelWarning } from "../parts/badges.js";
import { filterMenu, orAll } from "../parts/forms.js";
import { caution } from "../parts/notices.js";
import { chooseTask } from "../parts/tasks.js";

/** The model, the menus that pick another, and what must be said above its charts. */
export async function chooseVersion({ task, version }) {
  const { model: serving, picker } = await chooseTask(task);
  const isOther = Boolean(version) && version !== serving.version;
  const [{ versions }, model] = await Promise.all([
    get(taskPath(serving.task, "/versions")),
    isOther ? get(taskPath(serving.task), { version }) : serving,
  ]);
  const options = versions
    .filter((each) => !each.broken)
    .map((each) =>
      each.serving
        ? ["", t("Version {version} (serving)", each)]
        : [each.version, t("Version {version}", each)],
    );
  return {
    model,
    serves: !isOther,
    pickers: [
      picker,
      options.length > 1 && filterMenu(t("Version"), "version", options, isOther ? version : ""),
    ],
    warnings: [
      modelWarning(model),
      isOther &&
        caution(
          t("This version is not serving. Version {serving} is.", { serving: serving.version }),
        ),
    ],
  };
}

/** A menu of `names`, if there are any. One that the address names is always among them. */
export function nameFilter(words, name, names, chosen) {
  const options = [...new Set([...names, chosen])].filter(Boolean).map((each) => [each, each]);
  return options.length > 0 && filterMenu(words, name, orAll(options), chosen);
}
