// Results, newest first, and as they arrive.

import { address, get } from "../api.js";
import { fill, html } from "../dom.js";
import { localTime, utcTime } from "../format.js";
import { t } from "../language.js";
import { go, pageAddress, withFilters } from "../navigation.js";
import { badge, simulatedBadge } from "../parts/badges.js";
import { field, form, menu, orAll, submitButton, textInput, tick } from "../parts/forms.js";
import {
  actions,
  buttonLink,
  card,
  link,
  recordLink,
  tabbedHeading,
  when,
} from "../parts/layout.js";
import { empty, problemNotice } from "../parts/notices.js";
import { pager, table } from "../parts/tables.js";
import { taskChoices } from "../parts/tasks.js";
import { resultSummary } from "../results/predictions.js";
import { may } from "../session.js";
import { choices, STATUSES, VERDICTS } from "../terms.js";

const { div } = html;
const ROWS = 50;
const POLL_MS = 1500;

const COLUMNS = [
  [t("Received"), (each) => when(each.received_at)],
  [t("Sample"), (each) => recordLink(each.id, each.sample_id)],
  [t("Task"), (each) => [each.task, " ", simulatedBadge(each.model)]],
  [t("Result"), resultSummary],
  [t("Spectrum"), (each) => badge(STATUSES[each.status])],
  [t("Verdict"), (each) => badge(VERDICTS[each.verdict])],
  [t("Lot"), ({ task, lot }) => lot && link("lot", { task, lot }, lot), "wide-only"],
  [t("Instrument"), (each) => each.instrument_id, "wide-only"],
];

export async function historyPage(query, signal) {
  const { cursor, ...filters } = query;
  const read = () => get("predictions", { ...query, limit: ROWS });
  const [{ tasks }, first] = await Promise.all([get("tasks"), read()]);
  const filtered = Object.keys(filters).length > 0;
  const list = card(null);
  const trouble = div({ class: "refusal" });
  const live = tick(t("Live"), { name: "live", checked: true });
  let shown = null;

  function draw(page) {
    const ids = page.items.map((each) => each.id);
    if (ids.join() === shown?.join()) return;
    fill(
      list,
      page.items.length ? table(COLUMNS, page.items) : nothing(filtered),
      pager(page.next),
    );
    list.querySelectorAll("tbody tr").forEach((row, index) => {
      row.classList.toggle("arrived", shown != null && !shown.includes(ids[index]));
    });
    shown = ids;
  }

  async function poll() {
    if (signal.aborted) return;
    const started = performance.now();
    // Rows hold still while the keyboard is among them.
    if (live.control.checked && !document.hidden && !list.querySelector(":focus-visible")) {
      try {
        draw(await read());
        fill(trouble);
      } catch (error) {
        if (!trouble.hasChildNodes()) fill(trouble, problemNotice(error));
      }
    }
    // A slow filter is asked less often, so that an open page never loads the service.
    setTimeout(poll, Math.max(POLL_MS, 20 * Math.min(performance.now() - started, 1000)));
  }

  draw(first);
  if (!cursor) setTimeout(poll, POLL_MS);
  return [
    tabbedHeading(
      "history",
      !cursor && live,
      buttonLink(address("export", filters), t("Export CSV")),
      buttonLink(address("export", { ...filters, format: "jsonl" }), t("Export with spectra")),
    ),
    filterForm(tasks, filters, filtered),
    trouble,
    list,
  ];
}

function filterForm(tasks, filters, filtered) {
  const onchange = ({ target }) => target.form.requestSubmit();
  const pick = (name, options) => menu(name, options, filters[name], { onchange });
  const text = (name) => textInput(name, { value: filters[name] });
  const moment = (name) =>
    textInput(name, { type: "datetime-local", value: localTime(filters[name]).slice(0, 16) });
  const apply = (values) =>
    go(withFilters({ ...values, since: utcTime(values.since), until: utcTime(values.until) }));
  return form(
    apply,
    { role: "search" },
    div(
      { class: "filters" },
      field(t("Task"), pick("task", taskChoices(tasks, filters.task))),
      field(t("Spectrum"), pick("status", orAll(choices(STATUSES)))),
      field(t("Verdict"), pick("verdict", orAll(choices(VERDICTS)))),
      field(t("Sample"), text("sample_id")),
      field(t("Lot"), text("lot")),
      field(t("Instrument"), text("instrument_id")),
      field(t("From"), moment("since")),
      field(t("Until"), moment("until")),
      actions(
        submitButton(t("Filter")),
        filtered && buttonLink(pageAddress("history"), t("Clear")),
      ),
    ),
  );
}

const nothing = (filtered) =>
  filtered
    ? empty(t("No result matches."), t("Names must match in full. Clear a filter to see more."))
    : empty(
        t("No results yet."),
        t("They appear here as soon as an instrument sends a spectrum."),
        may("measure") && buttonLink(pageAddress("measure"), t("Measure a sample")),
      );
