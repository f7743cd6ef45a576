// Forms that filter a list. What they hold is part of the page's address.

import { Problem } from "../api.js";
import { html } from "../dom.js";
import { localTime, utcTime } from "../format.js";
import { t } from "../language.js";
import { go, lastAddresses, withFilters } from "../navigation.js";
import { field, form, menu, submitButton, textInput } from "../parts/forms.js";
import { actions, buttonLink, crumb } from "../parts/layout.js";

const MIDNIGHT = "00:00";

/** A menu that applies its whole form, so that nothing typed beside it is lost. */
export const menuField = (words, name, options, chosen) =>
  field(
    words,
    menu(name, options, chosen, { onchange: ({ target }) => target.form.requestSubmit() }),
  );

export const searchField = (name, value, words = t("Sample")) =>
  field(words, textInput(name, { value, placeholder: t("Starts with…") }));

/** `cleared` is the address without filters, if any is set. `toQuery` reads the form's values. */
export const filterForm = ({ fields, more, cleared, toQuery = (values) => values }) =>
  form(
    (values) => go(withFilters(toQuery(values))),
    { role: "search" },
    html.div(
      { class: "filters" },
      fields,
      actions(submitButton(t("Filter")), cleared && buttonLink(cleared, t("Clear"))),
    ),
    more,
  );

/** The way up to a task's list, with the filters that it was left with. */
export function listCrumb(words, page, task) {
  const left = lastAddresses.get(page);
  const listed = left && (new URLSearchParams(left.split("?")[1]).get("task") ?? task);
  return crumb(words, page, listed === task ? null : { task });
}

const addDays = (day, days) => new Date(Date.parse(day) + days * 864e5).toISOString().slice(0, 10);

/** One end of a period: a date, and a time that may be left out. The `end` includes its day. */
export function boundField(words, name, moment = "", { end = false } = {}) {
  const isDate = /^\d{4}-\d\d-\d\d$/.test(moment);
  let [day, time] = isDate ? [moment] : localTime(moment).slice(0, 16).split(" ");
  if (time === MIDNIGHT) [day, time] = [end ? addDays(day, -1) : day, ""];
  const whole = field(words, textInput(name, { type: "date", value: day, max: "9998-12-31" }));
  whole.classList.add("bound");
  const label = t("{bound}: time of day", { bound: words });
  whole.append(textInput(`${name}_time`, { type: "time", value: time, "aria-label": label }));
  return whole;
}

/** What a `boundField` holds, as filters: the time in UTC. */
export function readBound(values, name, { end = false } = {}) {
  const [day, time] = [values[name], values[`${name}_time`]];
  if (time && !day) throw new Problem({ cause: t("A time of day needs a date."), field: name });
  const local = day && `${end && !time ? addDays(day, 1) : day}T${time || MIDNIGHT}`;
  return { [name]: utcTime(local), [`${name}_time`]: null };
}
