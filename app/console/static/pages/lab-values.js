// A task's lab values, and the two ways to add more.

import { fileParts, get, post, send } from "../api.js";
import { fill, html } from "../dom.js";
import { filterForm, menuField, searchField } from "../history/filters.js";
import { enteredValues, labState, valueField } from "../history/lab-entry.js";
import { receiptView } from "../history/receipt.js";
import { LAB_STATES, NEED_A_PERSON } from "../history/terms.js";
import { t } from "../language.js";
import { pageAddress } from "../navigation.js";
import { modelWarning } from "../parts/badges.js";
import { openDialog } from "../parts/dialog.js";
import { dropZone } from "../parts/drop-zone.js";
import { action, field, fieldRow, orAll, pickerField, textInput } from "../parts/forms.js";
import { card, link, recordLink, tabbedHeading, when } from "../parts/layout.js";
import { empty, problemNotice, progress } from "../parts/notices.js";
import { pager, table } from "../parts/tables.js";
import { chooseTask, knownNames, targetsOf } from "../parts/tasks.js";
import { may } from "../session.js";
import { choices } from "../terms.js";

// Matching thousands of values takes a while after the last byte has gone.
const PATIENCE_SECONDS = 300;

function sampleCell({ anchor, prediction_id, sample_id, stream }) {
  const name = sample_id ?? (stream && t("Stream {stream}", { stream }));
  return anchor || prediction_id ? recordLink(anchor ?? prediction_id, name) : name;
}

const COLUMNS = [
  [t("Entered"), (each) => when(each.received_at)],
  [t("Sample"), sampleCell],
  [t("Lot"), (each) => each.lot],
  [t("Target"), (each) => each.target],
  [t("Lab value"), (each) => each.value, "number"],
  [t("Entered by"), (each) => each.entered_by],
  [t("State"), labState, "prose"],
  [
    t("Details"),
    ({ id, state }) =>
      link("lab-value", { id }, NEED_A_PERSON.includes(state) ? t("Settle it") : t("Open")),
    "tight",
  ],
];

// These outlive the page, so that a receipt is still there after its values have been settled.
const receipts = html.div({ class: "stack refusal", role: "status" });
const entries = new EventTarget();

export async function labValuesPage({ task: asked, state, search, lot, cursor }, signal) {
  const { model, picker } = await chooseTask(asked);
  const { task } = model;
  const targets = targetsOf(model);
  const lots = knownNames(task).then((names) => names.lots);
  const filtered = Boolean(state || search || lot);
  const list = card(null);

  async function load() {
    const { items, next } = await get("references", {
      task,
      state,
      search,
      lot,
      cursor,
      limit: 50,
    });
    const advice = filtered
      ? t("Clear a filter to see more.")
      : t(
          "Lab values show whether the model still agrees with the lab. Enter one on its record, or add the lab's table.",
        );
    fill(
      list,
      items.length ? table(COLUMNS, items) : empty(t("No lab values here."), advice),
      pager(next),
    );
  }
  const reload = () => load().catch((error) => fill(list, problemNotice(error, reload)));

  await load();
  entries.addEventListener("entered", reload, { signal });
  return [
    tabbedHeading("lab-values", picker),
    modelWarning(model),
    may("enter_lab_values") &&
      dropZone(
        t("Drop the lab's table here"),
        t("CSV or Excel, with a column sample_id and a column for any of: {targets}", {
          targets: targets.map((each) => each.name).join(", "),
        }),
        (files) => upload(task, files),
        action(t("Enter a lab value"), () => enterOne(task, targets, lots)),
      ),
    receipts,
    filterForm({
      fields: [
        searchField("search", search),
        pickerField(t("Lot"), "lot", lots, { value: lot }),
        menuField(t("State"), "state", orAll(choices(LAB_STATES)), state),
      ],
      cleared: filtered && pageAddress("lab-values", { task }),
    }),
    list,
  ];
}

/** Adds a card above the earlier receipts, and returns the place for its content. */
function addReceipt(task, title) {
  const content = html.div({ class: "stack receipt" });
  const whole = card([`${task}: ${title}`, action(t("Dismiss"), () => whole.remove())], content);
  receipts.prepend(whole);
  return content;
}

function showReceipt(place, receipt) {
  fill(place, receiptView(receipt));
  entries.dispatchEvent(new Event("entered"));
}

async function upload(task, files, place) {
  place ??= addReceipt(task, files.map((file) => file.name).join(", "));
  const bar = progress(t("Sending and matching the lab's values…"));
  fill(place, bar);
  try {
    const request = { body: fileParts(files), query: { task }, patience: PATIENCE_SECONDS };
    showReceipt(place, await send("POST", "references", { ...request, onprogress: bar.show }));
  } catch (error) {
    fill(
      place,
      problemNotice(error, () => upload(task, files, place)),
    );
  }
}

const enterOne = (task, targets, lots) =>
  openDialog({
    title: t("Enter a lab value"),
    content: [
      fieldRow(
        field(t("Sample"), textInput("sample_id", { required: true })),
        pickerField(t("Lot"), "lot", lots),
      ),
      fieldRow(targets.map((target) => valueField(target))),
    ],
    confirm: t("Save the lab value"),
    async submit({ sample_id, lot }, data) {
      const values = enteredValues(targets, data, { sample_id, lot: lot.trim() || null });
      const receipt = await post("references", values, { task });
      showReceipt(addReceipt(task, sample_id), receipt);
    },
  });
