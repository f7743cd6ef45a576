// A task's lab values, and the two ways to add more.

import { fileParts, get, post } from "../api.js";
import { fill, html } from "../dom.js";
import { t } from "../language.js";
import { openDialog } from "../parts/dialog.js";
import { dropZone } from "../parts/drop-zone.js";
import { modelWarning } from "../parts/badges.js";
import { action, field, fieldRow, filterMenu, orAll, textInput } from "../parts/forms.js";
import { card, link, recordLink, tabbedHeading, when } from "../parts/layout.js";
import { empty, problemNotice } from "../parts/notices.js";
import { pager, table } from "../parts/tables.js";
import { chooseTask } from "../parts/tasks.js";
import { enteredValues, labState, receiptNotice, valueField } from "../results/lab-entry.js";
import { may } from "../session.js";
import { choices, LAB_STATES } from "../terms.js";

const COLUMNS = [
  [t("Entered"), (each) => when(each.received_at)],
  [t("Sample"), (each) => (each.anchor ? recordLink(each.anchor, each.sample_id) : each.sample_id)],
  [t("Target"), (each) => each.target],
  [t("Lab value"), (each) => each.value, "number"],
  [t("Entered by"), (each) => each.entered_by, "wide-only"],
  [t("State"), labState],
  [
    t("Details"),
    ({ id, state }) =>
      link("lab-value", { id }, state === "ambiguous" ? t("Settle it") : t("Open")),
    "tight",
  ],
];

export async function labValuesPage({ task: asked, state, cursor }) {
  const { model, picker } = await chooseTask(asked);
  const { task, targets } = model;
  const list = card(null);
  const outcome = html.div({ class: "stack refusal", role: "status" });

  async function load() {
    const { items, next } = await get("references", { task, state, cursor, limit: 50 });
    const advice = t(
      "Lab values show whether the model still agrees with the lab. Enter one on its record, or add the lab's table.",
    );
    fill(
      list,
      items.length ? table(COLUMNS, items) : empty(t("No lab values here."), advice),
      pager(next),
    );
  }

  async function enter(body) {
    const receipt = await post("references", body, { task });
    await load();
    fill(outcome, receiptNotice(receipt, task));
  }

  const enterOne = () =>
    openDialog({
      title: t("Enter a lab value"),
      content: [
        fieldRow(
          field(t("Sample"), textInput("sample_id", { required: true })),
          field(t("Lot"), textInput("lot")),
        ),
        fieldRow(targets.map((target) => valueField(target))),
      ],
      confirm: t("Save the lab value"),
      submit: ({ sample_id, lot }, data) =>
        enter(enteredValues(targets, data, { sample_id, lot: lot || null })),
    });

  await load();
  return [
    tabbedHeading(
      "lab-values",
      picker,
      filterMenu(t("State"), "state", orAll(choices(LAB_STATES)), state),
    ),
    modelWarning(model),
    may("enter_lab_values") &&
      dropZone(
        t("Drop the lab's table here"),
        t("CSV or Excel, with a column sample_id and a column for any of: {targets}", {
          targets: targets.map((each) => each.name).join(", "),
        }),
        (files) => enter(fileParts(files)).catch((error) => fill(outcome, problemNotice(error))),
        action(t("Enter a lab value"), enterOne),
      ),
    outcome,
    list,
  ];
}
