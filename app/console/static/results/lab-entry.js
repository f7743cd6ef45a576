// Entering lab values, and showing what became of them.

import { Problem } from "../api.js";
import { named } from "../format.js";
import { said, t } from "../language.js";
import { badge } from "../parts/badges.js";
import { field, menu, textInput } from "../parts/forms.js";
import { hint, link } from "../parts/layout.js";
import { caution, notice } from "../parts/notices.js";
import { LAB_STATES } from "../terms.js";

/** A number is sent as it was typed: the service reads it, as it reads a lab's table. */
export function valueField(target, more) {
  const control =
    target.kind === "class"
      ? menu(
          "value",
          ["", ...target.classes].map((each) => [each, each]),
          more?.value,
          more,
        )
      : textInput("value", { inputmode: "decimal", ...more });
  return field(named(target.name, target.unit), control);
}

/** The targets that were filled in, from a form with a `valueField` for each. */
export function enteredValues(targets, data, sample) {
  const entered = data
    .getAll("value")
    .map((value, index) => ({ ...sample, target: targets[index].name, value: value.trim() }))
    .filter(({ value }) => value);
  if (!entered.length) throw new Problem({ cause: t("Enter at least one value."), field: "value" });
  return entered.length > 1 ? entered : entered[0];
}

export const labState = ({ state, note }) => [
  badge(LAB_STATES[state]),
  note != null && state !== "unmatched" && hint(said(note)),
];

export function receiptNotice(receipt, task) {
  const counts = t(
    "Stored: {stored}. Matched: {matched}. Waiting for a scan: {unmatched}. Already there: {duplicates}.",
    receipt,
  );
  const ignored = receipt.ignored_columns.join(", ");
  return [
    notice(["good", "tick"], counts),
    ignored !== "" &&
      caution(t("These columns name no target, and were left out: {ignored}", { ignored })),
    receipt.ambiguous > 0 &&
      caution(
        link(
          "lab-values",
          { task, state: "ambiguous" },
          t("Ambiguous lab values to settle: {ambiguous}", receipt),
        ),
      ),
  ];
}
