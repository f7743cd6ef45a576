// Asks before something is done.

import { html } from "../dom.js";
import { t } from "../language.js";
import { redraw } from "../navigation.js";
import { action, field, form, submitButton, textInput } from "./forms.js";
import { actions } from "./layout.js";
import { toast } from "./notices.js";

let dialogs = 0;

/** `content(close)` is what goes under the title. */
function showDialog(title, content, onclose) {
  const id = `dialog-${++dialogs}`;
  const dialog = html.dialog(
    { "aria-labelledby": id, onclose: () => dialog.remove() },
    html.h2({ id }, title),
    content(() => dialog.close()),
  );
  if (onclose) dialog.addEventListener("close", onclose);
  document.body.append(dialog);
  dialog.showModal();
}

/** For news that must not slip by as a toast would. */
export const tell = (title, content) =>
  showDialog(title, (close) => [content, actions(action(t("Close"), close, "primary"))]);

/** It stays open, with the cause, if `submit` throws. `onclose` runs however it ends. */
export const openDialog = ({ title, content, confirm, submit, onclose }) =>
  showDialog(
    title,
    (close) =>
      form(
        async (...given) => {
          await submit(...given);
          close();
        },
        content,
        actions(submitButton(confirm), action(t("Cancel"), close)),
      ),
    onclose,
  );

/** A change for the audit trail: `submit` gets the `reason` among its values. */
export function askForChange({ title, content, confirm, submit, done, then = redraw }) {
  const reason = textInput("reason", { required: true });
  openDialog({
    title,
    content: [
      content,
      field(t("Reason"), reason, t("It goes into the audit trail, with your name.")),
    ],
    confirm,
    async submit(...given) {
      const reply = await submit(...given);
      toast(done);
      then(reply);
    },
  });
}
