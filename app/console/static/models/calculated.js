// Values that formulas add to a task's results, and the forms that change them.

import { get, post, Problem, send, taskPath } from "../api.js";
import { html } from "../dom.js";
import { sameName } from "../format.js";
import { t } from "../language.js";
import { action, field, textInput } from "../parts/forms.js";
import { actions, card, hint } from "../parts/layout.js";
import { table } from "../parts/tables.js";
import { may } from "../session.js";
import { calculatedLines } from "./lines.js";
import { changeSetting } from "./settings.js";

export function calculatedCard(model, calculated) {
  const controls = ({ name }) =>
    actions(
      action(t("Edit"), () => edit(model, calculated, name)),
      action(t("Withdraw"), () => withdraw(model, calculated, name)),
    );
  const listed = [
    [t("Name"), (each) => each.name],
    [t("Formula"), (each) => html.code(each.formula), "prose"],
    [t("Unit"), (each) => each.unit],
    may("administer") && [t("Change"), controls],
  ];
  return card(
    [
      t("Calculated values"),
      may("administer") && action(t("Add a calculated value"), () => edit(model, calculated)),
    ],
    calculated.values.length > 0 && table(listed, calculated.values),
    hint(
      t(
        "A formula, such as a dry basis or a ratio, gives a value that is shown, specified and charted like a target.",
      ),
    ),
  );
}

const change = ({ task }, current, dialog) =>
  changeSetting({
    ...dialog,
    current,
    read: () => get(taskPath(task, "/calculated")),
    lines: calculatedLines,
  });

/** Without a `name`, a new one. */
function edit(model, calculated, name = null) {
  function fields({ values }) {
    const at = values.findIndex((each) => each.name === name);
    const { formula, unit } = values[at] ?? {};
    const names = [
      ...model.targets.filter((each) => each.kind === "value"),
      ...(at < 0 ? values : values.slice(0, at)),
      ...model.covariates,
    ].map((each) => (/^[\p{L}_][\p{L}\d_]*$/u.test(each.name) ? each.name : `[${each.name}]`));
    return [
      name == null && field(t("Name"), textInput("name", { required: true })),
      field(
        t("Formula"),
        textInput("formula", { required: true, value: formula, spellcheck: "false" }),
        t("Use + - * / ( ), numbers with a decimal point, and these names: {names}", {
          names: names.join(", "),
        }),
      ),
      field(t("Unit"), textInput("unit", { value: unit })),
    ];
  }
  function save({ values, version }, typed) {
    if (name == null && values.some((each) => sameName(each.name, typed.name))) {
      const cause = t("{name} has a formula already.", typed);
      throw new Problem({ cause, fix: t("Edit that one."), field: "name" });
    }
    const body = { name, ...typed, unit: typed.unit.trim() || null, based_on: version ?? 0 };
    return send("PUT", taskPath(model.task, "/calculated"), { body });
  }
  change(model, calculated, {
    title: name ?? t("Add a calculated value"),
    confirm: t("Save"),
    done: t("The formula is in force."),
    fields,
    save,
  });
}

const withdraw = (model, calculated, name) =>
  change(model, calculated, {
    title: t("Withdraw {name}", { name }),
    confirm: t("Withdraw"),
    done: t("The calculated value is withdrawn."),
    fields: () => hint(t("Results already given keep it.")),
    save: ({ version }, { reason }) =>
      post(taskPath(model.task, "/calculated/withdraw"), { name, reason, based_on: version ?? 0 }),
  });
