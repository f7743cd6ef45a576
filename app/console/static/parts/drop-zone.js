// Takes files that are dropped anywhere on its page, or chosen from the keyboard.

import { html } from "../dom.js";
import { t } from "../language.js";
import { action } from "./forms.js";
import { icon } from "./icons.js";
import { actions, hint } from "./layout.js";

const { div, input, p, strong } = html;

// On a page with no zone too, where a dropped file would otherwise replace the console.
for (const name of ["dragover", "dragleave", "drop"]) {
  addEventListener(name, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    const zone = !document.querySelector("dialog") && document.querySelector(".drop-zone");
    if (!zone) return;
    zone.classList.toggle("over", name === "dragover");
    if (name === "drop")
      zone.dispatchEvent(new CustomEvent("files", { detail: event.dataTransfer.files }));
  });
}

export function dropZone(title, help, take, ...buttons) {
  const offer = (files) => files.length > 0 && take([...files]);
  const chooser = input({ type: "file", multiple: true, hidden: true });
  chooser.addEventListener("change", () => {
    offer(chooser.files);
    chooser.value = ""; // So that the same file can be chosen again.
  });
  return div(
    { class: "drop-zone", onfiles: ({ detail }) => offer(detail) },
    icon("upload"),
    div(p(strong(title)), hint(help)),
    actions(
      action(t("Choose files"), () => chooser.click(), "primary"),
      buttons,
    ),
    chooser,
  );
}
