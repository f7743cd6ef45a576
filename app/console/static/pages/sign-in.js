// Asks for a key, and says how to get one.

import { Problem } from "../api.js";
import { html } from "../dom.js";
import { t } from "../language.js";
import { field, form, submitButton, textInput } from "../parts/forms.js";
import { card, hint } from "../parts/layout.js";
import { caution, command } from "../parts/notices.js";
import { signIn } from "../session.js";

const notes = html.div({ class: "stack refusal" });

/** Says on this page what was left undone for want of a key. */
export const noteAtSignIn = (content) => notes.append(content);

/** `turnedAway` says that the key stopped working while the console was open. */
export function signInPage(turnedAway) {
  const key = textInput("key", {
    type: "password",
    autocomplete: "current-password",
    required: true,
    "data-focus": true,
  });
  async function submit() {
    const typed = key.value.trim();
    // A header can hold nothing else, and an input method may have been left on.
    if (/^[!-~]+$/.test(typed)) return signIn(typed);
    throw new Problem({
      cause: t("A key has only Latin letters, digits and signs."),
      field: "key",
    });
  }
  return html.div(
    { class: "sign-in" },
    card(
      null,
      html.h1(t("Sign in")),
      turnedAway && caution(t("You have been signed out: the service now needs a valid key.")),
      notes,
      form(submit, field(t("Key"), key), submitButton(t("Sign in"))),
      hint(
        t("No key yet? On the server, run this, with the role viewer, lab, admin or instrument:"),
      ),
      command("overtone keys create NAME --role ROLE"),
    ),
  );
}
