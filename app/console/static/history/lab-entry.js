// Entering lab values, and showing what became of them.

import { Problem } from "../api.js";
import { named } from "../format.js";
import { said, t } from "../language.js";
import { badge } from "../parts/badges.js";
import { field, menu, textInput } from "../parts/forms.js";
import { hint } from "../parts/layout.js";
import { materialsOf } from "../parts/tasks.js";
import { LAB_STATES } from "./terms.js";

/** A number is sent as it was typed: the service reads it, as it reads a lab's table. */
export function valueField(target, { value, ...more } = {}) {
  const labels = target.classes ?? materialsOf({ targets: [target] });
  const control = labels.length
    ? menu(
        "value",
        ["", ...labels].map((each) => [each, each]),
        value,
        more,
      )
    : textInput("value", { value, ...more });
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

export const labState = ({ state, note }) => [badge(LAB_STATES[state]), note && hint(said(note))];
