// What a task and each of its products must meet, and the forms that change it.

import { get, post, Problem, send, taskPath } from "../api.js";
import { html } from "../dom.js";
import { named, sameName } from "../format.js";
import { t } from "../language.js";
import {
  action,
  field,
  fieldRow,
  numberInput,
  pickerField,
  tick,
  typedNumber,
} from "../parts/forms.js";
import { actions, card, facts, folded, hint, when } from "../parts/layout.js";
import { caution, empty } from "../parts/notices.js";
import { table } from "../parts/tables.js";
import { knownNames, materialsOf, targetsOf } from "../parts/tasks.js";
import { may } from "../session.js";
import { scaled, specificationLines } from "./lines.js";
import { changeSetting } from "./settings.js";

const { div, fieldset, legend } = html;

const lines = ({ specification, units }) => specificationLines({ ...specification, units });
const basedOn = ({ specification, version }) => (specification ? version : 0);
const hasLapsed = ({ bias_version }, model) =>
  bias_version != null && String(bias_version) !== model.version;

/** `own` is the task's specification, for scans that name no product. */
export function specificationsCard(model, own, products) {
  const all = [own, ...products].filter((each) => each.specification);
  const title = [
    t("Specifications"),
    may("administer") && [
      !own.specification && action(t("Set a specification"), () => edit(model, own)),
      action(t("Add a product"), () => edit(model, {}, products)),
    ],
  ];
  if (!all.length) {
    return card(
      title,
      empty(t("No specification."), t("Results get a pass or fail once an admin has set limits.")),
    );
  }
  const describe = (each) => [
    facts(lines(each)),
    hasLapsed(each, model) &&
      caution(
        t(
          "Its bias was set under version {bias_version}, so its results are in review until it is saved again.",
          each,
        ),
      ),
  ];
  const controls = (each) =>
    actions(
      action(t("Edit"), () => edit(model, each)),
      action(t("Withdraw"), () => withdraw(model, each, all.length)),
    );
  return card(
    title,
    table(
      [
        [t("Product"), (each) => each.product ?? html.em(t("No product named"))],
        [t("Specification"), describe, "prose"],
        [t("Since"), (each) => [when(each.created_at), hint(t("Version {version}", each))]],
        may("administer") && [t("Change"), controls],
      ],
      all,
    ),
    hint(
      t("A scan is judged by its own product's specification alone. Without one, it is in review."),
    ),
  );
}

function withdraw({ task }, current, specified) {
  const path = taskPath(task, "/specification");
  const { product } = current;
  changeSetting({
    title: product
      ? t("Withdraw the specification of {product}", current)
      : t("Withdraw the specification"),
    confirm: t("Withdraw"),
    done: t("The specification is withdrawn."),
    current,
    lines,
    read: () => get(path, { product }),
    fields: () =>
      hint(
        specified > 1
          ? t("The scans that it judges will be in review.")
          : t("New results will have no pass or fail."),
      ),
    save: (seen, { reason }) =>
      post(`${path}/withdraw`, { product, reason, based_on: basedOn(seen) }),
  });
}

/** With the `products` that exist, the form is for a new one. */
function edit(model, current, products = null) {
  const path = taskPath(model.task, "/specification");
  const parts = formParts(model, Boolean(products || current.product));
  const productOf = (values) => current.product ?? values.product;
  const isSpecified = (name) => products?.some((each) => sameName(each.product, name));
  const unspecified =
    products &&
    knownNames(model.task).then((names) => names.products.filter((each) => !isSpecified(each)));
  const title = current.product ? t("Specification of {product}", current) : t("Specification");
  changeSetting({
    title: products ? t("Add a product") : title,
    confirm: t("Save"),
    done: t("The specification is in force."),
    current,
    lines,
    read: (values) => get(path, { product: productOf(values) }),
    fields: (seen) => [
      products && pickerField(t("Product"), "product", unspecified, { required: true }),
      hint(
        t(
          "Leave a limit empty to leave that side open. Results already given keep their verdicts.",
        ),
      ),
      lostWarning(model, seen.specification),
      hasLapsed(seen, model) &&
        caution(t("Check the bias: saving says that it holds for version {version} too.", model)),
      parts.fields(seen.specification),
    ],
    save(seen, values, data) {
      const product = productOf(values);
      if (isSpecified(product)) {
        const cause = t("{product} has a specification already.", { product });
        throw new Problem({ cause, fix: t("Edit that one."), field: "product" });
      }
      const body = { ...parts.read(data), product, reason: values.reason, based_on: basedOn(seen) };
      return send("PUT", path, { body });
    },
  });
}

const classesOf = (model, target) => target.classes ?? materialsOf(model);
const cubeClasses = ({ targets }) => [...new Set(targets.flatMap((each) => each.classes ?? []))];

function lostWarning(model, specification) {
  if (!specification) return null;
  const { limits, classes, shares, bias } = specification;
  const find = (name) => targetsOf(model).find((each) => each.name === name);
  const lost = [
    ...Object.keys({ ...limits, ...classes, ...bias }).filter((name) => !find(name)),
    ...Object.entries(classes).flatMap(([name, allowed]) =>
      find(name) ? allowed.filter((each) => !classesOf(model, find(name)).includes(each)) : [],
    ),
    ...Object.keys(shares).filter((name) => !cubeClasses(model).includes(name)),
  ].join(", ");
  return (
    lost && caution(t("This model does not give these, so their limits will go: {lost}", { lost }))
  );
}

/** The form's `fields(specification)`, and `read(data)`, which gives the specification in them. */
function formParts(model, forProduct) {
  // Controls are named by position, since a target's name may be any text.
  const targets = targetsOf(model);
  const takesBias = (target) => forProduct && model.targets.includes(target);
  const box = (words, name, value) => field(words, numberInput(name, { value }));
  const ends = (key, limits, factor = 1) => [
    box(t("At least"), `low-${key}`, scaled(limits?.low, factor)),
    box(t("At most"), `high-${key}`, scaled(limits?.high, factor)),
  ];

  function group(target, at, current) {
    const { kind, name, unit } = target;
    if (kind === "value") {
      const bias = takesBias(target) && box(t("Bias to add"), `bias-${at}`, current?.bias[name]);
      return fieldset(legend(named(name, unit)), fieldRow(ends(at, current?.limits[name]), bias));
    }
    const allow = (value) =>
      tick(value, {
        name: `allowed-${at}`,
        value,
        checked: current?.classes[name]?.includes(value),
      });
    return fieldset(
      legend(t("Allowed classes of {name}", { name })),
      div({ class: "choices" }, classesOf(model, target).map(allow)),
    );
  }

  function shareFields(shares = {}) {
    const share = (name, at) =>
      fieldset(legend(named(name, "%")), fieldRow(ends(`share-${at}`, shares[name], 100)));
    const all = folded(
      t("Limits on a cube's shares"),
      div({ class: "stack" }, cubeClasses(model).map(share)),
    );
    all.open = Object.keys(shares).length > 0;
    return all;
  }

  function read(data) {
    const typed = (name) => typedNumber(data.get(name), name);
    const limitsOf = (key, factor = 1) => {
      const [low, high] = ["low", "high"].map((end) => scaled(typed(`${end}-${key}`), factor));
      return low == null && high == null ? null : { low, high };
    };
    const allowed = (at) => (data.has(`allowed-${at}`) ? data.getAll(`allowed-${at}`) : null);
    const byName = (names, valueAt) =>
      Object.fromEntries(
        names.map((name, at) => [name, valueAt(at)]).filter(([, each]) => each != null),
      );
    const names = targets.map((each) => each.name);
    return {
      limits: byName(names, limitsOf),
      classes: byName(names, allowed),
      bias: byName(names, (at) => typed(`bias-${at}`)),
      shares: byName(cubeClasses(model), (at) => limitsOf(`share-${at}`, 0.01)),
    };
  }

  const fields = (current) => [
    targets.map((target, at) => group(target, at, current)),
    cubeClasses(model).length > 0 && shareFields(current?.shares),
  ];
  return { fields, read };
}
