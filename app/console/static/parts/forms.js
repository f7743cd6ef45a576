// Labelled controls, and forms that show the service's refusal where it happened.

import { fill, html } from "../dom.js";
import { t } from "../language.js";
import { go, withFilters } from "../navigation.js";
import { problemNotice } from "./notices.js";

const { button, div, input, label, option, select, small } = html;
let controls = 0;

export function field(words, control, help) {
  control.id = `control-${++controls}`;
  if (help) control.setAttribute("aria-describedby", `${control.id}-help`);
  return div(
    { class: "field" },
    label({ for: control.id }, words),
    control,
    help && small({ id: `${control.id}-help` }, help),
  );
}

export const textInput = (name, more) => input({ name, autocomplete: "off", ...more });
export const numberInput = (name, more) =>
  textInput(name, { type: "number", step: "any", ...more });

/** `options` are [value, words]. */
export const menu = (name, options, chosen, more) =>
  select(
    { name, ...more },
    options.map(([value, words]) => option({ value, selected: value === chosen }, words)),
  );

export const tick = (words, attributes) =>
  label({ class: "tick" }, input({ type: "checkbox", ...attributes }), words);

export const fieldRow = (...fields) => div({ class: "fields" }, fields);
export const action = (words, onclick, kind) =>
  button({ type: "button", class: kind, onclick }, words);
export const submitButton = (words) => button({ class: "primary" }, words);

/** A menu that is one of the page's filters. `resets` are those that a change makes void. */
export function filterMenu(words, name, options, chosen, resets = {}) {
  const onchange = ({ target }) => go(withFilters({ ...resets, [name]: target.value }));
  return field(words, menu(name, options, chosen, { onchange }));
}

export const orAll = (options) => [["", t("All")], ...options];

/** `submit(values, data)` runs once at a time, and what it throws is shown in the form. */
export function form(submit, ...content) {
  const refusal = div({ class: "refusal" });
  const element = html.form({ onsubmit }, content, refusal);

  async function onsubmit(event) {
    event.preventDefault();
    if (element.getAttribute("aria-busy")) return;
    element.setAttribute("aria-busy", "true");
    fill(refusal);
    try {
      const data = new FormData(element);
      await submit(Object.fromEntries(data), data);
    } catch (error) {
      fill(refusal, problemNotice(error)).scrollIntoView({ block: "nearest" });
      element.elements.namedItem(error.field)?.focus?.();
    } finally {
      element.removeAttribute("aria-busy");
    }
  }
  return element;
}
