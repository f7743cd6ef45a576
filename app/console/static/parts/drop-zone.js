// Takes files by dropping, or from the keyboard by choosing.

import { html } from "../dom.js";
import { t } from "../language.js";
import { action } from "./forms.js";
import { icon } from "./icons.js";
import { actions, hint } from "./layout.js";

const { div, input, p, strong } = html;

export function dropZone(title, help, take, ...buttons) {
  const chooser = input({ type: "file", multiple: true, hidden: true });
  const offer = (files) => files.length > 0 && take(files);
  chooser.addEventListener("change", () => {
    offer([...chooser.files]);
    chooser.value = ""; // So that the same file can be chosen again.
  });
  const zone = div(
    {
      class: "drop-zone",
      ondragover: () => zone.classList.add("over"),
      ondragleave: () => zone.classList.remove("over"),
      ondrop({ dataTransfer }) {
        zone.classList.remove("over");
        offer([...dataTransfer.files]);
      },
    },
    icon("upload"),
    div(p(strong(title)), hint(help)),
    actions(
      action(t("Choose files"), () => chooser.click(), "primary"),
      buttons,
    ),
    chooser,
  );
  return zone;
}
