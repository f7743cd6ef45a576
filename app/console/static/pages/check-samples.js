// Stable samples that are scanned daily, to watch an instrument without the lab.

import { get, send, taskPath } from "../api.js";
import { t } from "../language.js";
import { modelWarning } from "../parts/badges.js";
import { controlCard } from "../parts/control.js";
import { askForChange } from "../parts/dialog.js";
import { action, field, textInput } from "../parts/forms.js";
import { actions, card, tabbedHeading, when } from "../parts/layout.js";
import { empty } from "../parts/notices.js";
import { table } from "../parts/tables.js";
import { chooseTask } from "../parts/tasks.js";
import { may } from "../session.js";

export async function checkSamplesPage(query) {
  const { model, picker } = await chooseTask(query.task);
  const path = taskPath(model.task, "/monitoring");
  const [{ items }, { check_samples }] = await Promise.all([
    get(taskPath(model.task, "/check-samples")),
    get(path),
  ]);

  /** The route replaces the whole setting, so `edit` starts from what is in force by then. */
  const change = (title, confirm, edit, content) =>
    askForChange({
      title,
      content,
      confirm,
      done: t("The check samples are saved."),
      async submit({ reason, sample_id }) {
        const now = await get(path);
        await send("PUT", path, {
          body: { ...now, check_samples: edit(now.check_samples, sample_id), reason },
        });
      },
    });

  const add = () =>
    change(
      t("Add a check sample"),
      t("Add"),
      (all, sample_id) => [{ sample_id }, ...all],
      field(
        t("Sample"),
        textInput("sample_id", { required: true }),
        t("The name that it is scanned under."),
      ),
    );
  const controls = (sample) => {
    const others = (all) => all.filter((each) => each.sample_id !== sample.sample_id);
    const renewed = (all) => [
      ...others(all),
      { sample_id: sample.sample_id, since: new Date().toISOString() },
    ];
    return actions(
      action(t("New material"), () =>
        change(t("Start {sample_id} afresh", sample), t("Start afresh"), renewed),
      ),
      action(t("Remove"), () => change(t("Remove {sample_id}", sample), t("Remove"), others)),
    );
  };

  const scanned = items.filter((chart) => chart.points.length);
  const listed = [
    [t("Sample"), (each) => each.sample_id],
    [t("Since"), (each) => when(each.since)],
    [
      t("State"),
      ({ sample_id }) =>
        scanned.some((each) => each.sample_id === sample_id)
          ? t("Charted below")
          : t("Waiting for a scan"),
    ],
    may("administer") && [t("Change"), controls],
  ];
  const advice = t(
    "Scan one stable sample every day under the same name. Once an admin adds that name here, it is charted against its first readings.",
  );
  return [
    tabbedHeading(
      "check-samples",
      picker,
      may("administer") && action(t("Add a check sample"), add),
    ),
    modelWarning(model),
    card(
      null,
      check_samples.length ? table(listed, check_samples) : empty(t("No check samples."), advice),
    ),
    scanned.map((chart) => controlCard(`${chart.sample_id} · ${chart.target}`, chart)),
  ];
}
