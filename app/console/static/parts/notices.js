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

export function problemNotice(error, retry) {
  if (!(error instanceof Problem)) console.error(error);
  return div(
    { role: "alert" },
    notice(
      ["bad", "warning"],
      p(strong(said(error.message))),
      error.fix ? p(said(error.fix)) : null,
      retry && button({ type: "button", onclick: () => retry() }, t("Try again")),
    ),
  );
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
