// What the console says when something is wrong, missing or done.

import { Problem } from "../api.js";
import { html } from "../dom.js";
import { said, t } from "../language.js";
import { icon } from "./icons.js";

const { button, code, div, p, strong } = html;
const TOAST_MS = 6000;

export const notice = ([tone, shape], ...content) =>
  div({ class: `notice ${tone}` }, icon(shape), div(content));

export const caution = (...content) => notice(["doubt", "warning"], content);

/** `retry` is offered only where the same request may succeed. */
export function problemNotice(error, retry, ...buttons) {
  if (!(error instanceof Problem)) console.error(error);
  const again = retry && error.passing !== false;
  return div(
    { role: "alert" },
    notice(
      ["bad", "warning"],
      p(strong(said(error.message))),
      error.fix ? p(said(error.fix)) : null,
      div(
        { class: "actions" },
        again && button({ type: "button", onclick: () => retry() }, t("Try again")),
        buttons,
      ),
    ),
  );
}

/** A bar whose `show(share)` follows an upload. After that, it only shows that work goes on. */
export function progress(words) {
  const bar = html.progress({ "aria-label": words });
  const show = (share) => (share < 1 ? (bar.value = share) : bar.removeAttribute("value"));
  return Object.assign(div({ class: "progress", role: "status" }, p(words), bar), { show });
}

/** An empty state says what to do next. */
export const empty = (title, advice, ...more) =>
  div({ class: "empty" }, p(strong(title)), p(advice), more);

export const command = (text) => p(code(text));

export function toast(text) {
  const shown = notice(["good", "tick"], text);
  document.querySelector(".toasts").replaceChildren(shown);
  setTimeout(() => shown.remove(), TOAST_MS);
}
