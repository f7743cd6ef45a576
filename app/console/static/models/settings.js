// Changes a setting without overwriting, unseen, what someone else has saved meanwhile.

import { Problem } from "../api.js";
import { fill, html } from "../dom.js";
import { t } from "../language.js";
import { askForChange } from "../parts/dialog.js";
import { caution } from "../parts/notices.js";
import { differences, differencesTable } from "./differences.js";

/**
 * `fields(current)` are the form's, and `save(current, values, data)` sends it as based on that
 * version. After a conflict, `read(values)` gets the setting again and `lines(setting, values)`
 * describe it. What was typed stays, and the other fields take the new setting's values.
 */
export function changeSetting({ current, read, lines, fields, save, ...dialog }) {
  const body = html.div({ class: "stack" }, fields(current));
  const news = html.div({ class: "refusal" });

  async function submit(values, data) {
    try {
      return await save(current, values, data);
    } catch (error) {
      if (error.code !== "setting_changed") throw error;
    }
    const latest = await read(values);
    const theirs = differences(lines(current, values), lines(latest, values));
    const edited = controls(body).filter(isEdited);
    fill(body, fields((current = latest)));
    edited.forEach((control) => restore(body, control));
    fill(
      news,
      theirs.length > 0 && caution(html.strong(t("Their change:")), differencesTable(theirs)),
    );
    throw new Problem({
      cause: t("Nothing was saved, because someone else has changed this meanwhile."),
      fix: t("What you typed is still here. Check it against their change, and send it again."),
    });
  }
  askForChange({ ...dialog, content: [body, news], submit });
}

const controls = (body) => [...body.querySelectorAll("input, select, textarea")];

function isEdited(control) {
  if (control.type === "checkbox") return control.checked !== control.defaultChecked;
  if (!control.options) return control.value !== control.defaultValue;
  const first = [...control.options].findIndex((each) => each.defaultSelected);
  return control.selectedIndex !== Math.max(first, 0);
}

function restore(body, { name, type, value, checked }) {
  const control = controls(body).find(
    (each) => each.name === name && (type !== "checkbox" || each.value === value),
  );
  if (!control) return;
  Object.assign(control, { value, checked });
  control.dispatchEvent(new Event("input", { bubbles: true }));
}
