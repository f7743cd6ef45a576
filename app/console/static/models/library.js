// An identity model's materials, and the calibration that each is routed to.

import { get, send, taskPath } from "../api.js";
import { fill, html } from "../dom.js";
import { count, nameKey, percent } from "../format.js";
import { t } from "../language.js";
import { action, field, menu, textInput } from "../parts/forms.js";
import { card, hint, link } from "../parts/layout.js";
import { caution } from "../parts/notices.js";
import { table } from "../parts/tables.js";
import { may } from "../session.js";
import { routingLines } from "./lines.js";
import { changeSetting } from "./settings.js";

const MOST_SHOWN = 50;

/** Without `routing`, as for a version that is not serving, the materials alone. */
export function libraryCard({ materials, false_rejection }, routing, tasks) {
  const calibrations = tasks
    .filter(({ targets }) => targets.every((each) => each.kind !== "identity"))
    .map((each) => each.task);
  const names = new Set(materials.map((each) => each.name));
  const routed = ({ name }) => {
    const task = routing.routes[name];
    return task && link("model", { task }, task);
  };
  const listed = [
    [t("Material"), (each) => each.name],
    [t("Samples"), (each) => count(each.samples), "number"],
    [t("Scans"), (each) => count(each.scans), "number"],
    routing && [t("Quantified by"), routed],
    routing &&
      may("administer") && [
        t("Change"),
        ({ name }) => action(t("Route"), () => route(routing, name, names, calibrations)),
      ],
  ];
  const results = html.div({ class: "stack", "aria-live": "polite" });
  function search(text) {
    const wanted = nameKey(text);
    const found = materials.filter((each) => nameKey(each.name).includes(wanted));
    const shown = found.slice(0, MOST_SHOWN);
    fill(
      results,
      shown.length > 0 && table(listed, shown),
      shown.length < materials.length &&
        hint(
          t("Showing {shown} of {all} materials.", {
            shown: shown.length,
            all: count(materials.length),
          }),
        ),
    );
  }
  search("");
  const box = textInput("material", {
    type: "search",
    oninput: ({ target }) => search(target.value),
  });
  return card(
    t("Materials"),
    hint(
      t("Limits are set so that {share} of true claims fail.", { share: percent(false_rejection) }),
      " ",
      t("A material that is routed to a calibration gets its values in the same request."),
    ),
    field(t("Find a material"), box),
    results,
  );
}

function route(routing, material, names, calibrations) {
  const path = taskPath(routing.task, "/routing");
  function fields({ routes }) {
    const tasks = [...new Set([...calibrations, routes[material]])].filter(Boolean);
    const options = [["", t("No calibration")], ...tasks.map((each) => [each, each])];
    const lost = Object.keys(routes)
      .filter((name) => !names.has(name))
      .join(", ");
    return [
      lost &&
        caution(t("This library no longer has these, so their routes will go: {lost}", { lost })),
      field(t("Quantified by"), menu("routes", options, routes[material])),
    ];
  }
  function save({ routes: before, version }, { routes: task, reason }) {
    const kept = Object.entries(before).filter(([name]) => name !== material && names.has(name));
    const routes = Object.fromEntries(task ? [...kept, [material, task]] : kept);
    return send("PUT", path, { body: { routes, reason, based_on: version ?? 0 } });
  }
  changeSetting({
    title: t("Route {material}", { material }),
    confirm: t("Save"),
    done: t("The route is saved."),
    current: routing,
    read: () => get(path),
    lines: routingLines,
    fields,
    save,
  });
}
