// The calibrations that are being worked on, and the start of a new one.

import { get, post, send } from "../api.js";
import { fileSize, historyFields, takeHistory } from "../calibrate/files.js";
import { jobBadge, trainerNotice } from "../calibrate/trainings.js";
import { t } from "../language.js";
import { go, pageAddress, redraw } from "../navigation.js";
import { openDialog } from "../parts/dialog.js";
import { action, fieldRow, form, pickerField, submitButton } from "../parts/forms.js";
import { actions, card, heading, hint, link, when } from "../parts/layout.js";
import { table } from "../parts/tables.js";

const COLUMNS = [
  [t("Task"), ({ id, task }) => link("calibration", { id }, task)],
  [t("Started by"), (each) => each.created_by],
  [t("Last changed"), (each) => when(each.changed_at)],
  [t("Files"), (each) => fileSize(each.size), "number"],
  [t("Last training"), ({ trainings: [last] }) => last && jobBadge(last)],
  [t("Actions"), (each) => action(t("Delete"), () => askToDelete(each))],
];

export async function calibrationsPage(query) {
  const [{ items, has_trainer }, { tasks }] = await Promise.all([
    get("calibrations"),
    get("tasks"),
  ]);
  return [
    heading(t("Calibrate")),
    !has_trainer && trainerNotice(),
    startCard(query, tasks),
    items.length > 0 && card(t("Your calibrations"), table(COLUMNS, items)),
  ];
}

/** With `extend`, as from an alarm's advice, it starts from the task's history. */
function startCard({ task, extend, instrument_id }, tasks) {
  async function start(values) {
    const { id } = await post("calibrations", { task: values.task });
    try {
      if (extend) await takeHistory(`calibrations/${id}`, values);
    } catch (error) {
      await send("DELETE", `calibrations/${id}`);
      throw error;
    }
    go(pageAddress("calibration", { id }));
  }
  return card(
    t("New calibration"),
    hint(
      t(
        "Turn spectra and lab values into a model. A new name makes a new task. The name of a task that you have makes its next version, which waits until you promote it.",
      ),
    ),
    form(
      start,
      fieldRow(
        pickerField(
          t("Task"),
          "task",
          tasks.map((each) => each.task),
          { value: task, required: true, class: "task-name", "data-focus": true },
          t("What is measured, in one word, such as wheat or raw-milk."),
        ),
      ),
      extend && historyFields(task, { instrument_id, extend: true }),
      actions(submitButton(extend ? t("Start from the history") : t("Start"))),
    ),
  );
}

const askToDelete = ({ id, task }) =>
  openDialog({
    title: t("Delete this calibration of {task}?", { task }),
    content: hint(t("Its files and choices are deleted. The models that it made are kept.")),
    confirm: t("Delete"),
    submit: () => send("DELETE", `calibrations/${id}`).then(redraw),
  });
