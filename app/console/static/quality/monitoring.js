// The forms that change a task's check samples, and the SEP of its charts.

import { get, Problem, send, taskPath } from "../api.js";
import { html } from "../dom.js";
import { named, sameName, utcTime } from "../format.js";
import { t } from "../language.js";
import { monitoringLines, numbersText } from "../models/lines.js";
import { changeSetting } from "../models/settings.js";
import { field, fieldRow, numberInput, textInput, tick, typedNumber } from "../parts/forms.js";
import { hint } from "../parts/layout.js";
import { caution } from "../parts/notices.js";
import { targetsOf } from "../parts/tasks.js";

/** The route replaces the whole setting, so `edit(current, values)` gives only what changes. */
function change({ task }, monitoring, { edit, ...dialog }) {
  const path = taskPath(task, "/monitoring");
  changeSetting({
    confirm: t("Save"),
    done: t("The check samples are saved."),
    fields: () => null,
    ...dialog,
    current: monitoring,
    read: () => get(path),
    lines: monitoringLines,
    save({ version, ...current }, values) {
      const body = { ...current, ...edit(current, values), based_on: version };
      return send("PUT", path, { body: { ...body, reason: values.reason } });
    },
  });
}

export const valueTargets = (model) => targetsOf(model).filter((each) => each.kind === "value");

// Controls are named by position, since a target's name may be any text.
const numberFields = (model, legend, numbers) =>
  valueTargets(model).length > 0 &&
  html.fieldset(
    html.legend(legend),
    fieldRow(
      valueTargets(model).map(({ name, unit }, at) =>
        field(named(name, unit), numberInput(`number-${at}`, { value: numbers?.[name] })),
      ),
    ),
  );

const typedNumbers = (model, values) =>
  Object.fromEntries(
    valueTargets(model)
      .map(({ name }, at) => [name, typedNumber(values[`number-${at}`], `number-${at}`)])
      .filter(([, value]) => value != null),
  );

const certifiedFields = (model, numbers) => [
  numberFields(model, t("Certified values"), numbers),
  hint(t("Without a certified value, each instrument is held to its own first three readings.")),
];

const findSample = ({ check_samples }, name) =>
  check_samples.find((each) => sameName(each.sample_id, name));

const withSample = ({ check_samples }, name, changes) => ({
  check_samples: check_samples.map((each) =>
    sameName(each.sample_id, name) ? { ...each, ...changes } : each,
  ),
});

export const addCheckSample = (model, monitoring) =>
  change(model, monitoring, {
    title: t("Add a check sample"),
    confirm: t("Add"),
    fields: () => [
      field(
        t("Sample"),
        textInput("sample_id", { required: true }),
        t("The name that it is scanned under."),
      ),
      certifiedFields(model),
    ],
    edit(current, values) {
      const { sample_id } = values;
      if (findSample(current, sample_id)) {
        const cause = t("{sample_id} is a check sample already.", values);
        throw new Problem({ cause, field: "sample_id" });
      }
      const added = { sample_id, values: typedNumbers(model, values) };
      return { check_samples: [...current.check_samples, added] };
    },
  });

export const certify = (model, monitoring, sample_id) =>
  change(model, monitoring, {
    title: t("Certified values of {sample_id}", { sample_id }),
    fields: (current) => certifiedFields(model, findSample(current, sample_id)?.values),
    edit: (current, values) =>
      withSample(current, sample_id, { values: typedNumbers(model, values) }),
  });

export const renewMaterial = (model, monitoring, sample_id) =>
  change(model, monitoring, {
    title: t("Start {sample_id} afresh", { sample_id }),
    confirm: t("Start afresh"),
    fields(current) {
      const values = numbersText(findSample(current, sample_id)?.values ?? {});
      return [
        field(
          t("In use since"),
          textInput("since", { type: "datetime-local" }),
          t(
            "Leave it empty for now. Earlier scans leave the chart, and the baselines start again.",
          ),
        ),
        values &&
          caution(t("The old material's certified values will not be kept: {values}", { values })),
        certifiedFields(model),
        values && tick(t("The new material has no other certified values"), { name: "none" }),
      ];
    },
    edit(current, values) {
      const numbers = typedNumbers(model, values);
      const old = Object.keys(findSample(current, sample_id)?.values ?? {});
      const target = old.find((name) => !Object.hasOwn(numbers, name));
      if (target != null && !values.none) {
        throw new Problem({
          cause: t("The old material had a certified value for {target}.", { target }),
          fix: t("Give the new material's, or tick that it has none."),
        });
      }
      const since = utcTime(values.since) ?? new Date().toISOString();
      return withSample(current, sample_id, { since, values: numbers });
    },
  });

export const removeCheckSample = (model, monitoring, sample_id) =>
  change(model, monitoring, {
    title: t("Remove {sample_id}", { sample_id }),
    confirm: t("Remove"),
    edit: ({ check_samples }) => ({
      check_samples: check_samples.filter((each) => !sameName(each.sample_id, sample_id)),
    }),
  });

export const setStandardErrors = (model, monitoring) =>
  change(model, monitoring, {
    title: t("Set the charts' SEP"),
    done: t("The charts' limits are saved."),
    fields: (current) => [
      hint(
        t(
          "Leave one empty to use the model's validated error. Wider limits retract the alarms that no longer break them.",
        ),
      ),
      numberFields(model, "SEP", current.standard_errors),
    ],
    edit: (_, values) => ({ standard_errors: typedNumbers(model, values) }),
  });
