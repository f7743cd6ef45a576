// Where results, alarms and decisions are announced.

import { get, post, Problem, send } from "../api.js";
import { html } from "../dom.js";
import { count } from "../format.js";
import { said, t } from "../language.js";
import { EVENTS, webhookLines } from "../models/lines.js";
import { showSecret } from "../models/secret.js";
import { changeSetting } from "../models/settings.js";
import { redraw } from "../navigation.js";
import { badge } from "../parts/badges.js";
import { askForChange } from "../parts/dialog.js";
import { action, field, fieldRow, menu, pickerField, textInput, tick } from "../parts/forms.js";
import { actions, card, columns, facts, folded, hint, tabbedHeading } from "../parts/layout.js";
import { caution, empty } from "../parts/notices.js";
import { knownNames, materialsOf, taskChoices } from "../parts/tasks.js";
import { choices } from "../terms.js";

const NEW = { events: ["fail", "rejected", "alarm"], version: 0 };

const pathOf = (name) => `webhooks/${encodeURIComponent(name)}`;

export async function webhooksPage() {
  const [{ items }, { tasks }, { products }] = await Promise.all([
    get("webhooks"),
    get("tasks"),
    knownNames(),
  ]);
  const known = {
    webhooks: items,
    tasks,
    products,
    materials: [...new Set(tasks.flatMap(materialsOf))],
  };
  return [
    tabbedHeading(
      "webhooks",
      action(t("Add a webhook"), () => edit(NEW, known), "primary"),
    ),
    items.length
      ? columns(items.map((each) => webhookCard(each, known)))
      : empty(
          t("No webhooks."),
          t(
            "A webhook tells another system, such as an MES, of failures and alarms as they happen.",
          ),
        ),
  ];
}

function state({ disabled, waiting, last_error }) {
  if (disabled) return [t("Stopped"), "bad", "barred"];
  if (last_error) return [t("Not getting through"), "bad", "warning"];
  return waiting ? [t("Sending"), "info", "upload"] : [t("Nothing waiting"), "plain", "dash"];
}

const webhookCard = (webhook, known) =>
  card(
    [webhook.name, badge(state(webhook))],
    webhook.disabled &&
      caution(
        t(
          "The receiver answered that it is gone. Messages wait until this webhook is saved again.",
        ),
      ),
    facts([
      ...webhookLines({ ...webhook, disabled: false }),
      webhook.waiting > 0 && [t("Messages waiting"), count(webhook.waiting)],
      webhook.last_error && [t("Last failure"), said(webhook.last_error)],
    ]),
    actions(
      action(t("Edit"), () => edit(webhook, known)),
      action(t("Remove"), () => remove(webhook)),
    ),
  );

function fields({ url, events, task, product, claimed, ca_certificate }, known) {
  const event = ([value, words]) =>
    tick(words, { name: "events", value, checked: events.includes(value) });
  const more = folded(
    t("Filters and certificate"),
    html.div(
      { class: "stack" },
      fieldRow(
        pickerField(t("Only the product"), "product", known.products, { value: product }),
        pickerField(t("Only the claimed material"), "claimed", known.materials, { value: claimed }),
      ),
      field(
        t("Certificate authority"),
        html.textarea({ name: "ca_certificate", rows: 3, spellcheck: "false" }, ca_certificate),
        t("In PEM form, if the receiver's certificate is from your own authority."),
      ),
    ),
  );
  more.open = Boolean(product || claimed || ca_certificate);
  return [
    field(
      t("Receiver"),
      textInput("url", { type: "url", required: true, value: url }),
      t("An http or https address."),
    ),
    html.fieldset(html.legend(t("Events")), choices(EVENTS).map(event)),
    field(t("Only the task"), menu("task", taskChoices(known.tasks, task), task)),
    more,
  ];
}

function edit(webhook, known) {
  const isNew = webhook === NEW;
  const nameOf = (values) => webhook.name ?? values.name.trim();
  function save({ version }, values, data) {
    const name = nameOf(values);
    if (isNew && known.webhooks.some((each) => each.name === name)) {
      const cause = t("A webhook is named {name} already.", { name });
      throw new Problem({ cause, fix: t("Edit that one."), field: "name" });
    }
    if (!data.has("events")) throw new Problem({ cause: t("Tick at least one event.") });
    const optional = ["task", "product", "claimed", "ca_certificate"].map((key) => [
      key,
      values[key].trim() || null,
    ]);
    const { url, reason } = values;
    const body = {
      ...Object.fromEntries(optional),
      url,
      events: data.getAll("events"),
      reason,
      based_on: version,
    };
    return send("PUT", pathOf(name), { body });
  }
  changeSetting({
    title: webhook.name ?? t("Add a webhook"),
    confirm: t("Save"),
    done: t("The webhook is saved."),
    current: webhook,
    read: async (values) =>
      (await get("webhooks")).items.find((each) => each.name === nameOf(values)) ?? NEW,
    lines: (each) => (each === NEW ? [] : webhookLines(each)),
    fields: (current) => [
      isNew &&
        field(t("Name"), textInput("name", { required: true }), t("Latin letters and digits.")),
      fields(current, known),
    ],
    save,
    then({ name, secret }) {
      if (!secret) return redraw();
      const use = hint(
        t("The receiver checks each message with it, as Standard Webhooks describes."),
      );
      showSecret(name, t("Signing secret"), secret, use).addEventListener("close", redraw);
    },
  });
}

const remove = ({ name }) =>
  askForChange({
    title: t("Remove the webhook {name}", { name }),
    content: html.p(t("Any messages that still wait for it are discarded.")),
    confirm: t("Remove"),
    done: t("The webhook is removed."),
    submit: ({ reason }) => post(`${pathOf(name)}/withdraw`, { reason }),
  });
