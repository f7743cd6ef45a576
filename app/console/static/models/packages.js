// Adds a version from a package that is dropped on the page.

import { send, taskPath } from "../api.js";
import { fill, html } from "../dom.js";
import { t } from "../language.js";
import { go, pageAddress } from "../navigation.js";
import { askForChange, tell } from "../parts/dialog.js";
import { dropZone } from "../parts/drop-zone.js";
import { pickerField } from "../parts/forms.js";
import { hint } from "../parts/layout.js";
import { caution, progress, toast } from "../parts/notices.js";

// The service may take 100 seconds to try a package.
const PATIENCE_S = 180;

/** For one `task` or, given the `tasks` that exist, for whichever is then named. */
export const packageZone = ({ task, tasks }) =>
  dropZone(
    t("Drop a model package here"),
    t("A zip from overtone models pack. It is checked before anything changes."),
    (files) =>
      files.length > 1
        ? tell(t("Nothing was added."), caution(t("Drop one package at a time.")))
        : add(files[0], task, tasks),
  );

function add(file, task, tasks) {
  const status = html.div({ class: "refusal" });
  async function submit({ reason, task: typed }) {
    const bar = progress(t("Sending and checking the package…"));
    fill(status, bar);
    try {
      return await send("POST", taskPath(task ?? typed.trim(), "/versions"), {
        body: file,
        query: { reason },
        headers: { "Content-Type": "application/zip" },
        patience: PATIENCE_S,
        onprogress: bar.show,
      });
    } finally {
      fill(status);
    }
  }
  askForChange({
    title: t("Add {name}", file),
    content: [
      task == null && pickerField(t("Task"), "task", tasks, { required: true }),
      hint(
        task == null
          ? t(
              "Under a new task's name, it serves at once. Under one that exists, it waits to be promoted.",
            )
          : t("It becomes the next version of {task}, and waits to be promoted.", { task }),
      ),
      status,
    ],
    confirm: t("Add"),
    submit,
    done: t("The package has passed its checks."),
    then(added) {
      toast(outcome(added));
      go(pageAddress("model", { task: added.task, version: added.version }));
    },
  });
}

function outcome(added) {
  if (!added.new) return t("{task} has this package already, as version {version}.", added);
  return added.serving
    ? t("Version {version} is serving.", added)
    : t("Version {version} is added, and waits to be promoted.", added);
}
