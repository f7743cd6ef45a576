// One lab value: settle which sample it belongs to, amend it, or take it back.

import { get, post } from "../api.js";
import { number } from "../format.js";
import { t } from "../language.js";
import { badge } from "../parts/badges.js";
import { askForChange } from "../parts/dialog.js";
import { action, field, textInput } from "../parts/forms.js";
import { card, crumb, facts, heading, link, recordLink, when } from "../parts/layout.js";
import { empty } from "../parts/notices.js";
import { table } from "../parts/tables.js";
import { labState } from "../results/lab-entry.js";
import { may } from "../session.js";
import { LAB_STATES, STATUSES } from "../terms.js";

export async function labValuePage({ id = "-" }) {
  const path = `references/${encodeURIComponent(id)}`;
  const { reference, prediction_ids: matched, candidates } = await get(path);
  const { task } = reference;
  const mayChange = may("enter_lab_values") && reference.state !== "withdrawn";
  const change = (route, words, more) =>
    askForChange({
      ...words,
      submit: (values) => post(`${path}/${route}`, { ...values, ...more }),
    });

  const amend = () =>
    change("amend", {
      title: t("Amend the lab value"),
      content: field(
        reference.target,
        textInput("value", { value: reference.value, required: true }),
      ),
      confirm: t("Amend"),
      done: t("The lab value is saved."),
    });
  const withdraw = () =>
    change("withdraw", {
      title: t("Withdraw the lab value"),
      confirm: t("Withdraw"),
      done: t("The lab value is withdrawn."),
    });

  function choice({ prediction_ids: [first], taken_by }) {
    if (matched.includes(first)) return badge(LAB_STATES.matched);
    if (taken_by != null)
      return link("lab-value", { id: taken_by }, t("Has lab value {id}", { id: taken_by }));
    const words = {
      title: t("Match it to this sample"),
      confirm: t("Match"),
      done: t("The lab value is matched."),
    };
    return mayChange
      ? action(t("This one"), () => change("settle", words, { prediction_id: first }))
      : null;
  }

  const listed = [
    [t("Scanned"), (each) => when(each.measured_at)],
    [t("Sample"), (each) => recordLink(each.prediction_ids[0], each.sample_id)],
    [t("Lot"), (each) => each.lot],
    [t("Instrument"), (each) => each.instrument_ids.join(", ") || null, "wide-only"],
    [t("Predicted"), (each) => number(each.predicted, 4), "number"],
    [t("Spectrum"), (each) => badge(STATUSES[each.status])],
    [t("Match"), choice],
  ];
  return [
    crumb(t("Lab values"), "lab-values", { task }),
    heading(
      t("Lab value {id}", reference),
      mayChange && [action(t("Amend"), amend), action(t("Withdraw"), withdraw)],
    ),
    card(
      null,
      facts([
        [t("Task"), task],
        [
          t("Sample"),
          reference.anchor
            ? recordLink(reference.anchor, reference.sample_id)
            : reference.sample_id,
        ],
        reference.lot && [t("Lot"), reference.lot],
        [reference.target, reference.value],
        [t("Entered"), when(reference.received_at), ` · ${reference.entered_by}`],
        [t("State"), labState(reference)],
      ]),
    ),
    candidates.length > 0 && card(t("Samples that it could belong to"), table(listed, candidates)),
    reference.state === "unmatched" &&
      empty(
        t("No scan has this name yet."),
        t(
          "It is matched by itself when one arrives. If the name is wrong, withdraw it and enter it again.",
        ),
      ),
  ];
}
