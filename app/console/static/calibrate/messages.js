// Training's notes and refusals, which name the command's options, as this page names them.

import { html } from "../dom.js";
import { said, t } from "../language.js";
import { caution, notice, problemNotice } from "../parts/notices.js";

export const OPTIONS = {
  "--target": t("Targets"),
  "--kind": t("Kind"),
  "--unit": t("Unit"),
  "--accept": t("Acceptable RMSEP"),
  "--lab-error": t("Lab's error (SEL)"),
  "--no-covariates": t("Covariates"),
  "--group": t("Samples are named by"),
  "--quantity": t("Quantity"),
  "--axis-unit": t("Axis unit"),
  "--references": t("Lab values"),
  "--join-in-order": t("Join lab values row by row"),
  "--extend": t("Keep the serving model's samples"),
};

export const worded = (text) =>
  said(text).replace(/--[a-z-]+/g, (name) => (name in OPTIONS ? `“${OPTIONS[name]}”` : name));

export const failureNotice = ({ cause, fix }, ...more) =>
  notice(["bad", "warning"], html.p(html.strong(worded(cause))), html.p(worded(fix)), more);

const isWarning = (note) => note.startsWith("Warning");

export const notesList = (notes) => [
  notes.filter(isWarning).map((note) => caution(worded(note))),
  html.ul(
    { class: "notes" },
    notes.filter((note) => !isWarning(note)).map((note) => html.li(worded(note))),
  ),
];

/** A place for the refusal of a change that no form has made. `attempt(work)` fills it. */
export function refusalPlace() {
  const place = html.div({ class: "refusal" });
  place.attempt = async (work) => {
    place.replaceChildren();
    try {
      await work();
      return true;
    } catch (error) {
      place.append(problemNotice(error));
      place.scrollIntoView({ block: "nearest" });
      return false;
    }
  };
  return place;
}
