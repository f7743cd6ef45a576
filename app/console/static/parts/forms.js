// Labelled controls, and forms that show the service's refusal where it happened.

import { Problem } from "../api.js";
import { fill, html } from "../dom.js";
import { t } from "../language.js";
import { go, withFilters } from "../navigation.js";
import { isAmbiguous, parseNumber } from "../numbers.js";
import { problemNotice } from "./notices.js";

const { button, datalist, div, input, label, option, select, small } = html;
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

/** Why `text` is no number, or nothing if it is one or is empty. */
function numberFault(text) {
  if (!text.trim() || parseNumber(text) != null) return "";
  if (!isAmbiguous(text)) return t("{text} is not a number.", { text });
  const [small, large] = [".", ""].map((mark) => text.normalize("NFKC").replace(",", mark));
  return t("{text} could be {small} or {large}. Type one of those.", { text, small, large });
}

/** The number in a `numberInput`, or null if it is empty. */
export function typedNumber(text, field = null) {
  const cause = numberFault(text ?? "");
  if (cause) throw new Problem({ cause, field, code: "not_a_number" });
  return parseNumber(text ?? "");
}

/** A text box, because a browser's number box drops the comma from 10,5. */
export function numberInput(name, more) {
  const control = textInput(name, more);
  control.addEventListener("input", () => control.setCustomValidity(numberFault(control.value)));
  return control;
}

/** Free text, with names to pick from. `known` may be a promise of them. */
export function pickerField(words, name, known, more, help) {
  const offers = datalist({ id: `offers-${++controls}` });
  Promise.resolve(known).then((names) =>
    fill(
      offers,
      names.map((value) => option({ value })),
    ),
  );
  const whole = field(words, textInput(name, { list: offers.id, ...more }), help);
  whole.append(offers);
  return whole;
}

/** `options` are [value, words]. */
export const menu = (name, options, chosen, more) =>
  select(
    { name, ...more },
    options.map(([value, words]) => option({ value, selected: value === chosen }, words)),
  );

export const tick = (words, attributes) =>
  label({ class: "tick" }, input({ type: "checkbox", ...attributes }), words);

export const fieldRow = (...fields) => div({ class: "fields" }, fields);

// The second click of a double click does nothing, however soon the first was answered.
const once = (onclick) => (event) => (event.detail > 1 ? event.preventDefault() : onclick?.(event));

export const action = (words, onclick, kind) =>
  button({ type: "button", class: kind, onclick: once(onclick) }, words);
export const submitButton = (words) => button({ class: "primary", onclick: once() }, words);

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
