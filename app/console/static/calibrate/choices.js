// What to predict, and how the files are to be read. Each change is saved as it is made.

import { html } from "../dom.js";
import { axisUnit, count, number, span } from "../format.js";
import { t } from "../language.js";
import {
  field,
  fieldRow,
  menu,
  numberInput,
  textInput,
  tick,
  typedNumber,
} from "../parts/forms.js";
import { card, folded, hint } from "../parts/layout.js";
import { empty } from "../parts/notices.js";
import { table } from "../parts/tables.js";
import { choices, QUANTITIES } from "../terms.js";
import { OPTIONS, refusalPlace } from "./messages.js";
import { live } from "./workspace.js";

const AS_READ = ["", t("As read")];
const KINDS = [AS_READ, ["number", t("Numbers")], ["class", t("Classes")]];
const RECIPES = [
  ["", t("As usual for the task")],
  ["auto", t("Automatic: the best of many models")],
  ["pls", t("PLS regression: quick")],
  ["identity", t("Identity: a library of materials")],
];
const CLASSES_NAMED = 4;

export function choicesCard(work) {
  const refusal = refusalPlace();
  const content = live(
    () => [columnNames(work), work.surprises, work.state.serving],
    ([names]) => choicesForm(work, names, refusal),
  );
  return card(t("2. What to predict"), content, refusal);
}

/** A target that the files lack stays listed while it is chosen, so that it can be given up. */
function columnNames({ preview, state: { plan } }) {
  const chosen = [...plan.targets.map((each) => each.name), ...plan.covariates, plan.group];
  return [...new Set([...preview.columns.map((each) => each.name), ...chosen])].filter(Boolean);
}

function choicesForm(work, names, refusal) {
  const { plan, serving } = work.state;
  const form = html.form(
    { class: "plan-form", onsubmit: (event) => event.preventDefault() },
    names.length
      ? targetsTable(work, names)
      : empty(t("No lab values yet"), t("Add a file of lab values, with a row for each sample.")),
    fieldRow(
      field(t("Method"), menu("recipe", withChosen(RECIPES, plan.recipe), plan.recipe)),
      field(
        OPTIONS["--group"],
        menu("group", [AS_READ, ...names.map((name) => [name, name])], plan.group),
      ),
      field(
        OPTIONS["--quantity"],
        menu("quantity", [AS_READ, ...choices(QUANTITIES)], plan.quantity),
      ),
      field(
        OPTIONS["--axis-unit"],
        menu(
          "axis_unit",
          [AS_READ, ...["nm", "cm-1"].map((u) => [u, axisUnit(u)])],
          plan.axis_unit,
        ),
      ),
      field(t("Time limit, in seconds"), numberInput("time_budget", { value: plan.time_budget })),
    ),
    html.div(
      tick(OPTIONS["--join-in-order"], { name: "join_in_order", checked: plan.join_in_order }),
      serving && tick(OPTIONS["--extend"], { name: "extend", checked: plan.extend }),
    ),
    names.length > 1 && covariates(names, plan),
  );

  /** Whether what the form shows is saved. */
  form.save = () =>
    refusal.attempt(() => {
      const chosen = readChoices(new FormData(form), names);
      return work.changePlan(() => chosen);
    });
  form.addEventListener("change", form.save);
  return form;
}

const withChosen = (options, value) =>
  !value || options.some(([each]) => each === value) ? options : [...options, [value, value]];

function targetsTable(work, names) {
  const column = (name) => work.preview.columns.find((each) => each.name === name);
  const chosen = (name) => work.state.plan.targets.find((each) => each.name === name);
  const control = (option, make) => [
    OPTIONS[option],
    (name) =>
      make(
        `${option} ${name}`,
        chosen(name) ?? {},
        { "aria-label": `${OPTIONS[option]}: ${name}` },
        name,
      ),
    "if-chosen",
  ];
  const error = (key) => (name, target, label) =>
    numberInput(name, { ...label, value: target[key], placeholder: t("optional") });
  const summary = (name) =>
    live(
      () => work.previewId,
      () => describe(column(name)),
    );
  return table(
    [
      [
        OPTIONS["--target"],
        (name) => tick(name, { name: `--target ${name}`, checked: Boolean(chosen(name)) }),
      ],
      [t("Holds"), summary],
      control("--kind", (name, target, label) => menu(name, KINDS, target.kind, label)),
      control("--unit", (name, target, label, own) =>
        textInput(name, { ...label, value: target.unit, placeholder: column(own)?.unit }),
      ),
      control("--accept", error("accept")),
      control("--lab-error", error("lab_error")),
    ],
    names,
  );
}

function describe(column) {
  if (!column) return t("Not in the files");
  const values = column.values.filter((each) => each != null);
  const distinct = [...new Set(values)];
  if (column.kind === "number") distinct.sort((a, b) => a - b);
  const range =
    column.kind === "number"
      ? span(number(distinct[0], 4), number(distinct.at(-1), 4))
      : distinct.slice(0, CLASSES_NAMED).join(", ") +
        (distinct.length > CLASSES_NAMED ? ", …" : "");
  return t("{range}, in {scans} scans", { range, scans: count(values.length) });
}

const covariates = (names, plan) =>
  folded(
    OPTIONS["--no-covariates"],
    { open: plan.covariates.length > 0 },
    hint(t("Numbers that will be known at every scan, such as the sample's temperature.")),
    names.map((name) =>
      tick(name, {
        name: `--covariate ${name}`,
        checked: plan.covariates.includes(name),
        "aria-label": t("Covariate: {name}", { name }),
      }),
    ),
  );

function readChoices(data, names) {
  const text = (name) => data.get(name)?.trim() || null;
  const target = (name) => ({
    name,
    kind: text(`--kind ${name}`),
    unit: text(`--unit ${name}`),
    accept: typedNumber(data.get(`--accept ${name}`)),
    lab_error: typedNumber(data.get(`--lab-error ${name}`)),
  });
  return {
    targets: names.filter((name) => data.has(`--target ${name}`)).map(target),
    covariates: names.filter((name) => data.has(`--covariate ${name}`)),
    ...Object.fromEntries(["recipe", "group", "quantity", "axis_unit"].map((n) => [n, text(n)])),
    time_budget: typedNumber(data.get("time_budget")),
    join_in_order: data.has("join_in_order"),
    extend: data.has("extend"),
  };
}
