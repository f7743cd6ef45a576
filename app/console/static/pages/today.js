// What needs a person now, in every task. Each row leads to where it is dealt with.

import { send } from "../api.js";
import { fill, html } from "../dom.js";
import { count, instrumentName, localTime } from "../format.js";
import { lotTable } from "../history/lot-list.js";
import { inUse, keepFresh } from "../history/refreshing.js";
import { LAB_STATES, NEED_A_PERSON } from "../history/terms.js";
import { said, t } from "../language.js";
import { action } from "../parts/forms.js";
import { actions, card, figures, heading, hint, link, when } from "../parts/layout.js";
import { notice } from "../parts/notices.js";
import { table } from "../parts/tables.js";
import { alarmTable } from "../quality/alarms.js";

const EVERY_MS = 5000;
// A mouse that has been left on the page must not keep news off it.
const RESTING_MS = 10_000;
const MOST_LOTS = 1000;
const MOST_ROWS = 15;

async function read(options) {
  const [attention, held, { broken }] = await Promise.all([
    send("GET", "attention", options),
    send("GET", "lots/held", { query: { limit: MOST_LOTS }, ...options }),
    send("GET", "tasks", options),
  ]);
  return { ...attention, held, broken };
}

export async function todayPage(_, signal) {
  const board = html.div({ class: "stack today" });
  const checked = hint();
  const isInUse = inUse(board, RESTING_MS);
  let shown;

  function show(news) {
    const text = JSON.stringify(news);
    if (text !== shown && isInUse()) return;
    if (text !== shown) fill(board, drawBoard(news));
    shown = text;
    board.classList.remove("outdated");
    fill(checked, t("Checked at {time}", { time: localTime(Date.now()).slice(11) }));
  }

  show(await read());
  const lost = () => board.classList.add("outdated");
  const trouble = keepFresh({ read, show, signal, everyMs: EVERY_MS, lost });
  return [heading(t("Today"), checked), trouble, board];
}

function drawBoard({ alarms, held, lab_values, silent_instruments: silent, broken }) {
  const toSettle = lab_values.flatMap((each) => NEED_A_PERSON.map((state) => each[state]));
  const subjects = [
    [t("Open alarms"), alarms.length, "bad", alarms.length > 0 && alarmList(alarms)],
    [
      t("Held lots"),
      held.items.length,
      "doubt",
      held.items.length > 0 && lotList(held.items),
      held.next != null,
    ],
    [
      t("Lab values to settle"),
      toSettle.reduce((sum, each) => sum + each, 0),
      "doubt",
      lab_values.length > 0 && table(LAB_VALUES, lab_values),
    ],
    [t("Silent instruments"), silent.length, "doubt", silent.length > 0 && table(SILENT, silent)],
  ].map(([title, total, tone, content, isMore]) => ({
    title,
    total,
    tone,
    text: `${count(total)}${isMore ? "+" : ""}`,
    section: content && card(title, content),
  }));
  const figure = ({ title, total, tone, text, section }) => [
    title,
    total ? action(text, () => section.scrollIntoView(), `link ${tone}`) : text,
  ];
  return [
    broken.map(({ task, cause }) =>
      notice(
        ["bad", "barred"],
        link("model", { task }, t("{task} is not serving.", { task })),
        " ",
        said(cause),
      ),
    ),
    figures(subjects.map(figure)),
    !broken.length &&
      subjects.every(({ total }) => !total) &&
      notice(["plain", "dash"], t("Nothing is waiting for a person. This page keeps checking.")),
    subjects.map(({ section }) => section),
  ];
}

/** Where a long list is cut, a link to each task's whole list. */
const theRest = (items, page, state) =>
  items.length > MOST_ROWS &&
  actions(
    hint(t("The latest {count} are listed. See all of:", { count: MOST_ROWS })),
    [...new Set(items.map((each) => each.task))].map((task) => link(page, { task, state }, task)),
  );

const alarmList = (alarms) => [
  alarmTable(alarms.slice(0, MOST_ROWS), { tasks: true }),
  theRest(alarms, "alarms", "open"),
];

const lotList = (lots) => [
  lotTable(lots.slice(0, MOST_ROWS), { tasks: true, decisions: false }),
  theRest(lots, "lots", "held"),
];

const LAB_VALUES = [
  [t("Task"), (each) => each.task],
  ...[...NEED_A_PERSON, "unmatched"].map((state) => [
    LAB_STATES[state][0],
    (each) =>
      each[state] ? link("lab-values", { task: each.task, state }, count(each[state])) : 0,
    "number",
  ]),
];

const SILENT = [
  [
    t("Instrument"),
    ({ task, instrument_id }) =>
      link("history", { task, instrument_id }, instrumentName(instrument_id)),
  ],
  [t("Task"), (each) => each.task],
  [t("Last scan"), (each) => when(each.last_received_at)],
  [t("If it is sending"), ({ task }) => link("refusals", { task }, t("Refused requests"))],
  [
    t("If it is out of use"),
    ({ task }) => link("corrections", { task }, t("Retire it under Corrections")),
  ],
];
