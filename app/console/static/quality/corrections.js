// The forms that change an instrument's decision: corrected, as it is, retired, or none.

import { get, post, taskPath } from "../api.js";
import { fill, html } from "../dom.js";
import { instrumentName, sameName, utcTime } from "../format.js";
import { said, t } from "../language.js";
import { correctionLines } from "../models/lines.js";
import { changeSetting } from "../models/settings.js";
import { field, menu, pickerField, textInput } from "../parts/forms.js";
import { facts, folded, hint } from "../parts/layout.js";
import { caution } from "../parts/notices.js";
import { knownNames } from "../parts/tasks.js";
import { INSTRUMENT_STATES, stateWords } from "./terms.js";

const MOST_SHOWN = 5;

export const ofInstrument = (list, id) => list.find((each) => sameName(each.instrument_id, id));

export function leftOutList(samples) {
  if (!samples.length) return null;
  const item = ({ sample_id, target, cause }) =>
    html.li(html.strong([sample_id, target].filter(Boolean).join(" · ")), " ", said(cause));
  const list = folded(
    t("Left out: {count}", { count: samples.length }),
    html.ul(samples.map(item)),
  );
  list.open = samples.length <= MOST_SHOWN;
  return list;
}

function decisionLines({ instruments, items }, id) {
  const state = ofInstrument(instruments, id)?.state ?? "undecided";
  const correction = ofInstrument(items, id);
  return [
    [t("State"), stateWords(INSTRUMENT_STATES, state)],
    ...(correction ? correctionLines(correction) : []),
  ];
}

/** `body(values)` gives the request, with its `instrument_id`. */
function decide(corrections, route, { body, ...dialog }) {
  const path = taskPath(corrections.task, "/corrections");
  changeSetting({
    confirm: t("Save"),
    done: t("The correction is in force."),
    ...dialog,
    current: corrections,
    read: () => get(path),
    lines: (current, values) => decisionLines(current, body(values).instrument_id),
    save(current, values) {
      const request = body(values);
      const based_on = ofInstrument(current.instruments, request.instrument_id)?.version ?? 0;
      return post(`${path}/${route}`, { ...request, based_on, reason: values.reason });
    },
  });
}

/** A menu of the instruments that have scanned. Its value is a position, since a name may be "". */
function instrumentMenu({ instruments }) {
  const ids = [...new Set([...instruments.map((each) => each.instrument_id), ""])];
  const options = [["", ""], ...ids.map((id, at) => [String(at), instrumentName(id)])];
  return {
    field: (words, name) => field(words, menu(name, options, "", { required: true })),
    id: (position) => ids[position],
  };
}

/** The field, and below it what `warning(value)` has to say of its value. */
function watched(whole, warning) {
  const place = html.div({ class: "refusal" });
  whole.addEventListener("input", ({ target }) => fill(place, warning(target.value)));
  return [whole, place];
}

function lossWarning({ items }, id) {
  const lost = id != null && ofInstrument(items, id);
  return (
    lost?.state === "corrected" &&
    caution(
      html.strong(
        t("{instrument} will lose its present correction:", { instrument: instrumentName(id) }),
      ),
      facts(correctionLines(lost)),
    )
  );
}

const othersWarning = ({ instruments }) =>
  instruments.every(({ state }) => state === "undecided" || state === "retired") &&
  caution(
    t(
      "Once one instrument is corrected or registered, every other is suspect until it is corrected or registered too.",
    ),
  );

const ABOUT_LINE = t(
  "For an instrument that reads high or low. It is fitted to the latest lab values.",
);
const ABOUT_TRANSFER = t(
  "Scan the same 10 to 20 samples on both instruments, under the same names and one lot.",
);
const ABOUT_REGISTERING = t(
  "For an instrument that needs no correction, such as the one that the model was trained on.",
);

function correctLine(corrections, title) {
  const instruments = instrumentMenu(corrections);
  decide(corrections, "slope-bias", {
    title,
    fields: (current) => [
      hint(ABOUT_LINE),
      othersWarning(current),
      instruments.field(t("Instrument"), "instrument_id"),
      field(
        t("Only scans since"),
        textInput("since", { type: "datetime-local" }),
        t("For example, when the lamp was changed."),
      ),
    ],
    body: (values) => ({
      instrument_id: instruments.id(values.instrument_id),
      since: utcTime(values.since),
    }),
  });
}

function transfer(corrections, title) {
  const instruments = instrumentMenu(corrections);
  const lots = knownNames(corrections.task).then((names) => names.lots);
  decide(corrections, "transfer", {
    title,
    fields: (current) => [
      hint(ABOUT_TRANSFER),
      othersWarning(current),
      watched(instruments.field(t("Instrument"), "instrument_id"), (position) =>
        lossWarning(current, instruments.id(position)),
      ),
      instruments.field(t("Reference instrument"), "reference_instrument_id"),
      pickerField(t("Lot"), "lot", lots, { required: true }),
    ],
    body: (values) => ({
      instrument_id: instruments.id(values.instrument_id),
      reference_instrument_id: instruments.id(values.reference_instrument_id),
      lot: values.lot,
    }),
  });
}

// Free text, since an instrument can be registered before its first scan.
function register(corrections, title) {
  const names = corrections.instruments.map((each) => each.instrument_id).filter(Boolean);
  const help = t("Leave it empty for scans that name none.");
  const warning = (current) => (id) =>
    id.trim() && !ofInstrument(current.instruments, id)
      ? caution(t("No scan has named {id} yet. Check how it is written.", { id }))
      : lossWarning(current, id);
  decide(corrections, "register", {
    title,
    done: t("The instrument is taken as it is."),
    fields(current) {
      const picker = pickerField(t("Instrument"), "instrument_id", names, {}, help);
      const [whole, place] = watched(picker, warning(current));
      return [
        hint(ABOUT_REGISTERING),
        othersWarning(current),
        whole,
        fill(place, lossWarning(current, "")),
      ];
    },
    body: ({ instrument_id }) => ({ instrument_id }),
  });
}

/** Each is [title, what it is for, the function that opens its form]. */
export const WAYS = [
  [t("Correct slope and bias"), ABOUT_LINE, correctLine],
  [t("Transfer to another instrument"), ABOUT_TRANSFER, transfer],
  [t("Register as it is"), ABOUT_REGISTERING, register],
];

export const applyAdvice = (corrections, about, title) =>
  decide(corrections, "slope-bias", {
    title,
    fields: (current) => [
      html.p(
        t(
          "New results of {instrument} will be corrected, and the alarms that this mends will close. Results already given do not change.",
          { instrument: instrumentName(about.instrument_id) },
        ),
      ),
      othersWarning(current),
    ],
    body: () => about,
  });

export const retire = (corrections, instrument_id) =>
  decide(corrections, "retire", {
    title: t("Retire {instrument}", { instrument: instrumentName(instrument_id) }),
    confirm: t("Retire"),
    done: t("The instrument is retired."),
    fields: (current) => [
      html.p(
        t(
          "Any further result from it will be suspect at best, and nobody is told when it is silent.",
        ),
      ),
      lossWarning(current, instrument_id),
    ],
    body: () => ({ instrument_id }),
  });

export const withdraw = (corrections, instrument_id) =>
  decide(corrections, "withdraw", {
    title: t("Withdraw the decision on {instrument}", {
      instrument: instrumentName(instrument_id),
    }),
    confirm: t("Withdraw"),
    done: t("The decision is withdrawn."),
    fields: (current) => [
      html.p(
        t(
          "While another instrument is corrected or registered, this one's results will be suspect at best.",
        ),
      ),
      lossWarning(current, instrument_id),
    ],
    body: () => ({ instrument_id }),
  });
