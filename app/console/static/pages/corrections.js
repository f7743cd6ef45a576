// Each instrument's correction under the serving model, and the ways to make one.

import { get, post, taskPath } from "../api.js";
import { html } from "../dom.js";
import { instrumentName, number, utcTime } from "../format.js";
import { t } from "../language.js";
import { modelWarning } from "../parts/badges.js";
import { askForChange } from "../parts/dialog.js";
import { action, field, textInput } from "../parts/forms.js";
import { actions, card, hint, tabbedHeading, when } from "../parts/layout.js";
import { caution, empty } from "../parts/notices.js";
import { table } from "../parts/tables.js";
import { chooseTask } from "../parts/tasks.js";
import { may } from "../session.js";

const WAYS = [
  {
    route: "slope-bias",
    title: t("Correct slope and bias"),
    about: t("For an instrument that reads high or low. It is fitted to the latest lab values."),
    fields: () =>
      field(
        t("Only scans since"),
        textInput("since", { type: "datetime-local" }),
        t("For example, when the lamp was changed."),
      ),
  },
  {
    route: "transfer",
    title: t("Transfer to another instrument"),
    about: t(
      "Scan the same 10 to 20 samples on both instruments, under the same names and one lot.",
    ),
    fields: () => [
      field(t("Reference instrument"), textInput("reference_instrument_id")),
      field(t("Lot"), textInput("lot", { required: true })),
    ],
  },
  {
    route: "register",
    title: t("Register as it is"),
    about: t(
      "For an instrument that needs no correction, such as the one that the model was trained on.",
    ),
    fields: () => null,
  },
];

export async function correctionsPage(query) {
  const { model, picker } = await chooseTask(query.task);
  const path = taskPath(model.task, "/corrections");
  const { items, unknown_instruments: unknown } = await get(path);

  const add = ({ route, title, about, fields }) =>
    askForChange({
      title,
      content: [
        hint(about),
        !items.length &&
          caution(
            t(
              "Once one instrument has a correction, every other is suspect until it is corrected or registered.",
            ),
          ),
        field(
          t("Instrument"),
          textInput("instrument_id"),
          t("Leave it empty for scans that name none."),
        ),
        fields(),
      ],
      confirm: t("Save"),
      done: t("The correction is in force."),
      submit: ({ since, ...values }) =>
        post(`${path}/${route}`, since ? { ...values, since: utcTime(since) } : values),
    });
  const withdraw = ({ instrument_id }) =>
    askForChange({
      title: t("Withdraw the correction of {instrument}", {
        instrument: instrumentName(instrument_id),
      }),
      confirm: t("Withdraw"),
      done: t("The correction is withdrawn."),
      submit: ({ reason }) => post(`${path}/withdraw`, { instrument_id, reason }),
    });

  const listed = [
    [t("Instrument"), (each) => instrumentName(each.instrument_id)],
    [t("Correction"), describe, "prose"],
    [t("Version"), (each) => each.version, "number"],
    [t("Since"), (each) => when(each.created_at)],
    may("administer") && [t("Change"), (each) => action(t("Withdraw"), () => withdraw(each))],
  ];
  const nothing = empty(
    t("No corrections."),
    t(
      "Every instrument is taken as it is. An admin can correct one that has drifted, or add another.",
    ),
  );
  return [
    tabbedHeading("corrections", picker),
    modelWarning(model),
    unknown.length > 0 &&
      caution(
        t("These have no correction, so their results are suspect at best: {instruments}", {
          instruments: unknown.map(instrumentName).join(", "),
        }),
      ),
    card(null, items.length ? table(listed, items) : nothing),
    may("administer") &&
      html.div(
        { class: "columns tiles" },
        WAYS.map((way) =>
          card(null, html.p(way.about), actions(action(way.title, () => add(way)))),
        ),
      ),
  ];
}

function describe({ transfer, adjustments, reference_instrument_id }) {
  const lines = [
    transfer &&
      t("Transfer to {instrument}, from {samples} samples", {
        instrument: instrumentName(reference_instrument_id),
        samples: transfer.samples,
      }),
    ...Object.entries(transfer?.errors ?? {}).map(([target, { before, after }]) =>
      t("{target}: differed by {before}, now by {after}", {
        target,
        before: number(before, 2),
        after: number(after, 2),
      }),
    ),
    ...Object.entries(adjustments).map(([target, { slope, intercept, samples }]) =>
      t("{target}: slope {slope}, intercept {intercept}, from {samples} lab values", {
        target,
        samples,
        slope: number(slope),
        intercept: number(intercept),
      }),
    ),
  ].filter(Boolean);
  return lines.length ? lines.map((line) => html.p(line)) : t("Needs none");
}
