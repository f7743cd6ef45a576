// Shows a key or a signing secret, the one time that the service gives it.

import { t } from "../language.js";
import { tell } from "../parts/dialog.js";
import { action, field, textInput } from "../parts/forms.js";
import { actions } from "../parts/layout.js";
import { caution } from "../parts/notices.js";

export function showSecret(title, label, secret, ...more) {
  const box = textInput("secret", {
    readonly: true,
    value: secret,
    class: "secret",
    onfocus: () => box.select(),
  });
  // Browsers give the clipboard only to pages on HTTPS or loopback.
  async function copy({ target }) {
    await navigator.clipboard.writeText(secret);
    target.textContent = t("Copied");
  }
  tell(title, [
    caution(t("Copy it now, and keep it safe. It cannot be shown again.")),
    field(label, box),
    navigator.clipboard && actions(action(t("Copy"), copy)),
    more,
  ]);
  return box.closest("dialog");
}
