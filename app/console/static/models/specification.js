// What a task's product must meet, and the form that changes it.

import { post, send, taskPath } from "../api.js";
import { html } from "../dom.js";
import { limitsText, named } from "../format.js";
import { t } from "../language.js";
import { askForChange } from "../parts/dialog.js";
import { action, field, fieldRow, numberInput, tick } from "../parts/forms.js";
import { card, facts, hint, when } from "../parts/layout.js";
import { caution, empty } from "../parts/notices.js";
import { may } from "../session.js";

const { fieldset, legend } = html;

export function specificationCard(model, { specification, version, created_at }) {
  const path = taskPath(model.task, "/specification");
  const withdraw = () =>
    askForChange({
      title: t("Withdraw the specification"),
      content: hint(t("New results will have no pass or fail.")),
      confirm: t("Withdraw"),
      done: t("The specification is withdrawn."),
      submit: (values) => post(`${path}/withdraw`, values),
    });
  const controls = may("administer") && [
    action(specification ? t("Change the specification") : t("Set a specification"), () =>
      edit(model, specification, path),
    ),
    specification && action(t("Withdraw"), withdraw),
  ];
  const title = [t("Specification"), controls];
  if (!specification) {
    return card(
      title,
      empty(t("No specification."), t("Results get a pass or fail once an admin has set limits.")),
    );
  }
  const unit = (name) => model.targets.find((each) => each.name === name)?.unit;
  return card(
    title,
    facts([
      ...Object.entries(specification.limits).map(([name, limits]) => [
        name,
        limitsText(limits, unit(name)),
      ]),
      ...Object.entries(specification.classes).map(([name, allowed]) => [name, allowed.join(", ")]),
    ]),
    hint(t("Version {version}", { version }), " · ", when(created_at)),
  );
}

function edit({ targets }, current, path) {
  const specified = Object.keys({ ...current?.limits, ...current?.classes });
  const lost = specified.filter((name) => !targets.some((each) => each.name === name)).join(", ");

  // Controls are named by position, since a target's name may be any text.
  const group = ({ kind, name, unit, classes }, index) => {
    const end = (words, side) =>
      field(words, numberInput(`${side}-${index}`, { value: current?.limits[name]?.[side] }));
    const allow = (label) =>
      tick(label, {
        name: `allowed-${index}`,
        value: label,
        checked: current?.classes[name]?.includes(label),
      });
    return kind === "value"
      ? fieldset(
          legend(named(name, unit)),
          fieldRow(end(t("At least"), "low"), end(t("At most"), "high")),
        )
      : fieldset(legend(t("Allowed classes of {name}", { name })), classes.map(allow));
  };

  function submit({ reason }, data) {
    const [limits, classes] = [Object.create(null), Object.create(null)];
    targets.forEach(({ name }, index) => {
      const [low, high] = ["low", "high"]
        .map((side) => data.get(`${side}-${index}`))
        .map((text) => (text ? Number(text) : null));
      const allowed = data.getAll(`allowed-${index}`);
      if (low != null || high != null) limits[name] = { low, high };
      if (allowed.length) classes[name] = allowed;
    });
    return send("PUT", path, { body: { limits, classes, reason } });
  }

  askForChange({
    title: t("Specification"),
    content: [
      hint(
        t(
          "Leave a limit empty to leave that side open. Results already given keep their verdicts.",
        ),
      ),
      lost !== "" &&
        caution(t("This model does not give these, so their limits will go: {lost}", { lost })),
      targets.map(group),
    ],
    confirm: t("Save"),
    done: t("The specification is in force."),
    submit,
  });
}
