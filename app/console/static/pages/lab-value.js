// One lab value: say which sample it belongs to; confirm, amend, withdraw or restore it.

import { get, post, taskPath } from "../api.js";
import { html } from "../dom.js";
import { localTime, number, withUnit } from "../format.js";
import { filterForm, listCrumb, searchField } from "../history/filters.js";
import { labState, valueField } from "../history/lab-entry.js";
import { labValueLink } from "../history/samples.js";
import { NEED_A_PERSON } from "../history/terms.js";
import { t } from "../language.js";
import { pageAddress } from "../navigation.js";
import { badge } from "../parts/badges.js";
import { askForChange } from "../parts/dialog.js";
import { action } from "../parts/forms.js";
import { buttonLink, card, facts, heading, hint, link, recordLink, when } from "../parts/layout.js";
import { pager, table } from "../parts/tables.js";
import { targetsOf } from "../parts/tasks.js";
import { may } from "../session.js";
import { STATUSES } from "../terms.js";

// A date is stored as its start at the site. Its noon is that day in nearby zones too.
const HALF_A_DAY_MS = 12 * 3_600_000;

const pathOf = (id) => `references/${encodeURIComponent(id)}`;

export async function labValuePage({ id = "-", search, cursor }) {
  const detail = await get(pathOf(id), { search, cursor });
  const { reference: value, rivals } = detail;
  const { task, state } = value;
  const [model, following] = await Promise.all([
    get(taskPath(task)).catch(() => ({})), // A value outlives its task's model.
    nextToSettle(value),
  ]);
  const target = targetsOf(model).find(({ name }) => name === value.target) ?? {
    name: value.target,
  };
  return [
    listCrumb(t("Lab values"), "lab-values", task),
    heading(
      t("Lab value {id}", value),
      may("enter_lab_values") && changes(value, target),
      following && buttonLink(pageAddress("lab-value", { id: following.id }), t("Next to settle")),
    ),
    aboutCard(value, target),
    rivals.length > 0 && rivalsCard(rivals, target),
    state !== "withdrawn" && candidatesCard(detail, search),
  ];
}

/** The next older value that needs a person or, after the oldest, the newest. */
async function nextToSettle({ id, task }) {
  async function newestBefore(cursor) {
    const pages = await Promise.all(
      NEED_A_PERSON.map((state) => get("references", { task, state, cursor, limit: 1 })),
    );
    return pages.flatMap((page) => page.items).sort((a, b) => b.id - a.id)[0];
  }
  const found = (await newestBefore(id)) ?? (await newestBefore(null));
  return found?.id === id ? null : found;
}

const change = ({ id }, route, words, more) =>
  askForChange({
    ...words,
    submit: (values) => post(`${pathOf(id)}/${route}`, { ...values, ...more }),
  });

const valueText = ({ value }, { unit }) => withUnit(value, unit);

const withdraw = (value, target) =>
  change(value, "withdraw", {
    title: t("Withdraw lab value {id}", value),
    content: html.p(`${target.name}: ${valueText(value, target)}`),
    confirm: t("Withdraw"),
    done: t("The lab value is withdrawn."),
  });

function changes(value, target) {
  const restore = () =>
    change(value, "restore", {
      title: t("Restore the lab value"),
      confirm: t("Restore"),
      done: t("The lab value is restored."),
    });
  const confirm = () =>
    change(value, "confirm", {
      title: t("Confirm the lab value"),
      content: html.p(
        t("{value} will count for its sample, its lot and the charts.", {
          value: valueText(value, target),
        }),
      ),
      confirm: t("Confirm"),
      done: t("The lab value is confirmed."),
    });
  const amend = () =>
    change(value, "amend", {
      title: t("Amend the lab value"),
      content: valueField(target, { value: value.value, required: true }),
      confirm: t("Amend"),
      done: t("The lab value is saved."),
    });
  if (value.state === "withdrawn") return action(t("Restore"), restore);
  return [
    value.state === "held" && action(t("Confirm"), confirm),
    action(t("Amend"), amend),
    action(t("Withdraw"), () => withdraw(value, target)),
  ];
}

function aboutCard(value, target) {
  const { task, stream, anchor, measured_at } = value;
  return card(
    null,
    facts([
      [value.target, html.strong(valueText(value, target))],
      [t("State"), labState(value)],
      anchor && [t("Matched to"), link("record", { id: anchor }, t("Open the record"))],
      [t("Task"), task],
      [
        t("Sample"),
        value.prediction_id ? recordLink(value.prediction_id, value.sample_id) : value.sample_id,
      ],
      value.lot && [t("Lot"), value.lot],
      value.instrument_id && [t("Instrument"), value.instrument_id],
      stream && [t("Stream"), link("stream", { task, stream }, stream)],
      measured_at && [
        t("The lab's date"),
        value.whole_day
          ? localTime(Date.parse(measured_at) + HALF_A_DAY_MS).slice(0, 10)
          : when(measured_at),
      ],
      [t("Entered"), when(value.received_at), ` · ${value.entered_by}`],
    ]),
  );
}

const rivalsCard = (rivals, target) =>
  card(
    t("Other values for the same sample"),
    table(
      [
        [t("Details"), (each) => labValueLink(each.id)],
        [t("Lab value"), (each) => valueText(each, target), "number"],
        [t("Entered"), (each) => when(each.received_at)],
        [t("Entered by"), (each) => each.entered_by],
        [t("State"), (each) => labState({ state: each.state })],
        may("enter_lab_values") && [
          t("If it is wrong"),
          (each) => action(t("Withdraw it"), () => withdraw(each, target)),
        ],
      ],
      rivals,
    ),
  );

function candidatesCard({ reference: value, candidates, next }, search) {
  const isMatched = value.state === "matched";

  function choice({ prediction_ids: [first], sample_id, lot, measured_at, taken_by, taken_value }) {
    if (taken_by != null && taken_by !== value.id)
      return link(
        "lab-value",
        { id: taken_by },
        t("Has the value {value}", { value: taken_value }),
      );
    if (!may("enter_lab_values")) return null;
    const words = {
      title: isMatched ? t("Move it to this sample") : t("Match it to this sample"),
      content: facts([
        [t("Sample"), sample_id],
        [t("Lot"), lot],
        [t("Scanned"), when(measured_at)],
      ]),
      confirm: t("Match"),
      done: t("The lab value is matched."),
    };
    return action(t("This one"), () => change(value, "settle", words, { prediction_id: first }));
  }

  const listed = [
    [t("Scanned"), (each) => when(each.measured_at)],
    [t("Sample"), (each) => recordLink(each.prediction_ids[0], each.sample_id)],
    [t("Lot"), (each) => each.lot],
    [t("Instrument"), (each) => each.instrument_ids.join(", ") || null],
    [t("Predicted"), (each) => number(each.predicted, 4), "number"],
    [t("Spectrum"), (each) => badge(STATUSES[each.status])],
    [t("Match"), choice],
  ];
  return card(
    isMatched ? t("Move it to another sample") : t("Samples that it could belong to"),
    filterForm({
      fields: searchField("search", search),
      cleared: search && pageAddress("lab-value", { id: value.id }),
    }),
    candidates.length
      ? table(listed, candidates)
      : hint(
          search
            ? t("No other sample's name starts with that.")
            : t("No other sample has a name like it. Search for one."),
        ),
    next != null && hint(t("There are more than these. Search by name, or see the older ones.")),
    pager(next),
  );
}
