// Who may use the service.

import { get, post, send } from "../api.js";
import { html } from "../dom.js";
import { t } from "../language.js";
import { showSecret } from "../models/secret.js";
import { redraw } from "../navigation.js";
import { badge } from "../parts/badges.js";
import { askForChange } from "../parts/dialog.js";
import { action, field, menu, pickerField, textInput } from "../parts/forms.js";
import { card, facts, hint, tabbedHeading, when } from "../parts/layout.js";
import { caution, empty } from "../parts/notices.js";
import { table } from "../parts/tables.js";
import { knownNames } from "../parts/tasks.js";
import { session } from "../session.js";
import { choices, ROLES, term } from "../terms.js";

const MAY = {
  instrument: t("Measures, and sees models and specifications."),
  viewer: t("Reads everything, and changes nothing."),
  lab: t("Measures, reads, and enters lab values."),
  admin: t("May do everything."),
};

export async function keysPage() {
  const [{ items }, { instruments }] = await Promise.all([get("keys"), knownNames()]);
  const inUse = items.filter((each) => !each.revoked_at);
  const admins = inUse.filter((each) => each.role === "admin");
  function control(key) {
    if (key.revoked_at) return null;
    const isLast = admins.length === 1 && admins[0] === key;
    return isLast ? hint(t("The only admin's key")) : action(t("Revoke"), () => revoke(key));
  }
  const state = ({ revoked_at }) =>
    revoked_at
      ? [badge([t("Revoked"), "plain", "barred"]), hint(when(revoked_at))]
      : badge([t("Valid"), "good", "tick"]);
  const listed = [
    [t("Name"), (each) => each.name],
    [t("Role"), (each) => term(ROLES, each.role)],
    [t("Instrument"), (each) => each.instrument_id],
    [t("Created"), (each) => when(each.created_at)],
    [t("State"), state],
    [t("Change"), control],
  ];
  const nothing = empty(
    t("No keys yet."),
    t(
      "Until there is one, the service answers only the person who started it, on its own machine.",
    ),
  );
  const open = () => (items.length ? create(instruments) : createFirst());
  return [
    tabbedHeading("keys", action(t("Create a key"), open, "primary")),
    card(
      null,
      items.length
        ? table(listed, [...inUse, ...items.filter((each) => each.revoked_at)])
        : nothing,
    ),
    card(t("Roles"), facts(choices(ROLES).map(([role, words]) => [words, MAY[role]]))),
  ];
}

const nameField = () =>
  field(
    t("Name"),
    textInput("name", { required: true }),
    t("History and the audit trail show it."),
  );

const show = ({ name, key }, ...more) =>
  showSecret(t("The key of {name}", { name }), t("Key"), key, more);

const create = (instruments) =>
  askForChange({
    title: t("Create a key"),
    content: [
      nameField(),
      field(t("Role"), menu("role", [["", ""], ...choices(ROLES)], "", { required: true })),
      pickerField(
        t("Instrument"),
        "instrument_id",
        instruments,
        {},
        t("If you name one, this key can send only that instrument's scans."),
      ),
    ],
    confirm: t("Create"),
    done: t("The key is created."),
    submit: (values) => post("keys", values),
    then: (created) => show(created).addEventListener("close", redraw),
  });

/** It ends access without a key, so this browser is signed in with it before any other request. */
const createFirst = () =>
  askForChange({
    title: t("Create the first key"),
    content: [
      caution(
        t(
          "From then on every request needs a key, for good: instruments and programs that send none are refused. So this one is an admin's, and you will be signed in with it.",
        ),
      ),
      nameField(),
    ],
    confirm: t("Create"),
    done: t("The key is created."),
    async submit(values) {
      const created = await post("keys", { ...values, role: "admin" });
      const headers = { Authorization: `Bearer ${created.key}` };
      // The key must be shown whatever happens. If this fails, the sign-in page then asks for it.
      await send("POST", "/console/session", { headers }).catch(() => null);
      return created;
    },
    then: (created) =>
      show(
        created,
        hint(
          t(
            "You need it to sign in once this browser is closed. If it is lost, run this on the server:",
          ),
        ),
        html.code("overtone keys create NAME --role admin"),
      ).addEventListener("close", () => location.reload()),
  });

const revoke = ({ name }) =>
  askForChange({
    title: t("Revoke the key of {name}", { name }),
    content: [
      html.p(t("It stops working at once, and cannot be brought back.")),
      name === session.name &&
        caution(t("You are signed in with this key, so you will be signed out.")),
    ],
    confirm: t("Revoke"),
    done: t("The key is revoked."),
    submit: ({ reason }) => post("keys/revoke", { name, reason }),
  });
