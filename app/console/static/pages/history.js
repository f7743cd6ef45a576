// Results, newest first, and as they arrive.

import { get, send } from "../api.js";
import { html } from "../dom.js";
import { localTime } from "../format.js";
import { exportRecords } from "../history/exporting.js";
import { boundField, filterForm, menuField, readBound, searchField } from "../history/filters.js";
import { lotLink } from "../history/lot-list.js";
import { liveList } from "../history/refreshing.js";
import { t } from "../language.js";
import { pageAddress } from "../navigation.js";
import { badge, simulatedBadge } from "../parts/badges.js";
import { action, field, orAll, pickerField, textInput } from "../parts/forms.js";
import {
  buttonLink,
  folded,
  hint,
  link,
  recordLink,
  tabbedHeading,
  when,
} from "../parts/layout.js";
import { empty } from "../parts/notices.js";
import { pager, table } from "../parts/tables.js";
import { knownNames, materialsOf, taskChoices } from "../parts/tasks.js";
import { resultSummary } from "../results/predictions.js";
import { verdictBadge } from "../results/verdict.js";
import { may } from "../session.js";
import { choices, STATUSES, VERDICTS } from "../terms.js";

const ROWS = 50;
const LATE_MS = 3_600_000;

// Filters that come only by a link. Each gets a box while it is set, so that none works unseen.
const LINKED_FILTERS = {
  sample_id: t("Exact sample name"),
  since: t("Received from"),
  until: t("Received until"),
};

const scanTime = ({ measured_at, received_at }) => [
  when(measured_at ?? received_at),
  Math.abs(Date.parse(received_at) - Date.parse(measured_at)) > LATE_MS &&
    hint(t("Received {time}", { time: localTime(received_at).slice(0, 16) })),
];

const sampleCell = ({ id, task, sample_id, claimed, stream, linked_id }) => [
  recordLink(id, sample_id),
  claimed && hint(t("Claimed: {claimed}", { claimed })),
  stream && hint(link("stream", { task, stream }, t("Stream {stream}", { stream }))),
  linked_id && hint(link("record", { id: linked_id }, t("Its identification"))),
];

const resultCell = (record) =>
  record.void ? [html.s(resultSummary(record)), hint(record.void.reason)] : resultSummary(record);

const resultTable = (records) =>
  table(
    [
      [t("Scanned"), scanTime],
      [t("Sample"), sampleCell],
      [t("Task"), (each) => [each.task, " ", simulatedBadge(each.model)]],
      [t("Result"), resultCell],
      [t("Spectrum"), (each) => badge(STATUSES[each.status])],
      [t("Scan's verdict"), verdictBadge],
      [t("Lot"), (each) => lotLink(each) || null],
      records.some((each) => each.product) && [t("Product"), (each) => each.product],
      [t("Instrument"), (each) => each.instrument_id],
    ],
    records,
  );

export async function historyPage(query, signal) {
  const { cursor, ...filters } = query;
  const read = (options) =>
    send("GET", "predictions", { query: { ...query, limit: ROWS }, ...options });
  const [{ tasks }, first] = await Promise.all([get("tasks"), read()]);
  const filtered = Object.keys(filters).length > 0;
  const draw = ({ items, next }) => [
    items.length ? resultTable(items) : nothing(filtered),
    pager(next),
  ];
  const { control, list } = liveList({ first, read, draw, signal, follows: !cursor });
  const search = searchForm(tasks, filters, filtered);

  // What the form holds is what was meant, whether or not it has been applied.
  async function exportAs(format) {
    if (!search.reportValidity()) return;
    let typed;
    try {
      typed = toQuery(Object.fromEntries(new FormData(search)));
    } catch {
      return search.requestSubmit(); // The form says what is wrong.
    }
    if (await exportRecords(typed, format)) search.requestSubmit();
  }

  return [
    tabbedHeading(
      "history",
      control,
      action(t("Export CSV"), () => exportAs("csv")),
      action(t("Export with spectra"), () => exportAs("jsonl")),
    ),
    search,
    list,
  ];
}

const toQuery = (values) => ({
  ...Object.fromEntries(Object.entries(values).map(([name, text]) => [name, text.trim()])),
  ...readBound(values, "measured_since"),
  ...readBound(values, "measured_until", { end: true }),
});

function searchForm(tasks, filters, filtered) {
  const names = knownNames(filters.task);
  const pick = (words, name, options) => menuField(words, name, options, filters[name]);
  const offer = (words, name, known) => pickerField(words, name, known, { value: filters[name] });
  const known = (kind) => names.then((all) => all[kind]);
  const models = tasks.filter(({ task }) => task === (filters.task ?? task));
  const voids = [
    ["false", t("Leave out")],
    ["true", t("Only those")],
  ];
  const rarer = [
    pick(t("Spectrum"), "status", orAll(choices(STATUSES))),
    pick(t("Voided scans"), "voided", [["", t("Show, marked")], ...voids]),
    offer(t("Stream"), "stream", known("streams")),
    offer(t("Claimed material"), "claimed", [...new Set(models.flatMap(materialsOf))]),
    Object.entries(LINKED_FILTERS).map(
      ([name, words]) => filters[name] && field(words, textInput(name, { value: filters[name] })),
    ),
  ];
  const more = folded(t("More filters"), html.div({ class: "filters" }, rarer));
  more.open = [...more.querySelectorAll("[name]")].some((each) => each.value);
  return filterForm({
    fields: [
      pick(t("Task"), "task", taskChoices(tasks, filters.task)),
      searchField("sample_prefix", filters.sample_prefix),
      offer(t("Lot"), "lot", known("lots")),
      offer(t("Product"), "product", known("products")),
      offer(t("Instrument"), "instrument_id", known("instruments")),
      pick(t("Verdict"), "verdict", orAll(choices(VERDICTS))),
      boundField(t("From"), "measured_since", filters.measured_since),
      boundField(t("Until"), "measured_until", filters.measured_until, { end: true }),
    ],
    more,
    cleared: filtered && pageAddress("history"),
    toQuery,
  });
}

const nothing = (filtered) =>
  filtered
    ? empty(t("No result matches."), t("Clear a filter to see more."))
    : empty(
        t("No results yet."),
        t("They appear here as soon as an instrument sends a spectrum."),
        may("measure") && buttonLink(pageAddress("measure"), t("Measure a sample")),
      );
