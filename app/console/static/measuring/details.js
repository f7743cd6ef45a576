// What the operator says about the next scans. It is kept until they change it or sign out.

import { html } from "../dom.js";
import { axisUnit, number, span } from "../format.js";
import { t } from "../language.js";
import { keepFields } from "../memory.js";
import { field, fieldRow, menu, numberInput, pickerField, textInput } from "../parts/forms.js";
import { folded } from "../parts/layout.js";
import { knownNames, materialsOf } from "../parts/tasks.js";
import { session } from "../session.js";
import { choices, FIELD_NAMES, QUANTITIES } from "../terms.js";

export function detailsForm(model, taskPicker) {
  const names = knownNames(model.task);
  const picker = (name, kind, more) =>
    pickerField(
      FIELD_NAMES[name],
      name,
      names.then((known) => known[kind]),
      more,
    );
  const tied = session.instrument_id;
  const materials = materialsOf(model);
  const covariate = ({ name, low, high }) =>
    field(
      name,
      numberInput(`covariates.${name}`),
      t("Trained on {range}. Needed unless the file has it.", {
        range: span(number(low), number(high)),
      }),
    );
  const unstated = (name, options) => menu(name, [["", t("As the model's")], ...options]);
  const units = ["nm", "cm-1"].map((unit) => [unit, axisUnit(unit)]);

  const ofAnyTask = [
    field(FIELD_NAMES.sample_id, textInput("sample_id", { placeholder: t("As in the file") })),
    picker("lot", "lots"),
    picker("product", "products"),
  ].map((each) => keepFields(each, "measure"));
  const instrument = picker("instrument_id", "instruments", {
    value: tied ?? localStorage.getItem("instrument"),
    readonly: tied != null,
    oninput: ({ target }) => localStorage.setItem("instrument", target.value),
  });
  const ofThisTask = (each) => keepFields(each, `measure.${model.task}`);
  const scale = ofThisTask(
    folded(
      t("If the file does not say"),
      fieldRow(
        field(t("Quantity"), unstated("quantity", choices(QUANTITIES))),
        field(t("Axis unit"), unstated("axis_unit", units)),
      ),
    ),
  );
  // A choice that applies must not be folded away.
  scale.open = [...scale.querySelectorAll("select")].some(({ value }) => value);

  return html.form(
    { onsubmit: (event) => event.preventDefault(), onkeydown: readyForNextCode },
    taskPicker,
    materials.length > 1 && ofThisTask(pickerField(FIELD_NAMES.claimed, "claimed", materials)),
    fieldRow(ofAnyTask, instrument),
    model.covariates.length > 0 && ofThisTask(fieldRow(model.covariates.map(covariate))),
    scale,
  );
}

/** A barcode scanner ends with Enter. Its next code must replace this one, not lengthen it. */
function readyForNextCode({ key, isComposing, target }) {
  if (key === "Enter" && !isComposing) target.select?.();
}

/** The form's fields as typed, for the service to read. A sample's name serves only once. */
export function takeFields(form) {
  const typed = [...new FormData(form)].filter(([name]) => name !== "task");
  setSampleName(form, "");
  return Object.fromEntries(typed.map(([name, text]) => [name, text.trim()]));
}

export function setSampleName(form, name) {
  form.elements.sample_id.value = name;
  form.elements.sample_id.dispatchEvent(new Event("input", { bubbles: true }));
}
