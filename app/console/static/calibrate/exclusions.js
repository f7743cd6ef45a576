// Samples that stand out, and those that a chemist has left out, each with the reason.

import { Problem } from "../api.js";
import { html } from "../dom.js";
import { count, number } from "../format.js";
import { t } from "../language.js";
import { openDialog } from "../parts/dialog.js";
import { action, field, form, pickerField, textInput, tick } from "../parts/forms.js";
import { card, columns, hint } from "../parts/layout.js";
import { table } from "../parts/tables.js";
import { refusalPlace } from "./messages.js";
import { live } from "./workspace.js";

const MOST_LISTED = 50;

export function askToExclude(work, name) {
  const { names = [], samples = [] } = work.preview.plots ?? {};
  const sample = samples[names.indexOf(name)];
  const others = [...new Set(names.filter((each, at) => samples[at] === sample && each !== name))];
  const reason = textInput("reason", { required: true, value: work.state.plan.exclude[name] });
  openDialog({
    title: t("Exclude {name}", { name }),
    content: [
      field(t("Reason"), reason, t("It is kept with the model, and shown in its report.")),
      others.length > 0 &&
        tick(t("Also the same sample's {names}", { names: others.join(", ") }), { name: "all" }),
    ],
    confirm: t("Exclude"),
    submit({ reason, all }) {
      const added = Object.fromEntries(
        [name, ...(all ? others : [])].map((each) => [each, reason]),
      );
      return work.changePlan(({ exclude }) => ({ exclude: { ...exclude, ...added } }));
    },
  });
}

/** A sample's name, which marks it in the plots while it is pointed at or has the focus. */
function sampleName(work, name, scan = work.preview.plots?.names.indexOf(name) ?? -1) {
  if (scan < 0) return [name, hint(t("Not among the plotted scans"))];
  const [mark, clear] = [() => work.point(scan), () => work.point(null)];
  const pointing = { onpointerenter: mark, onfocus: mark, onpointerleave: clear, onblur: clear };
  return html.span({ class: "sample", tabindex: 0, ...pointing }, name);
}

export const excludeButton = (work, name) =>
  html.button(
    {
      type: "button",
      class: "link",
      "aria-label": t("Exclude {name}", { name }),
      onclick: () => askToExclude(work, name),
    },
    t("Exclude"),
  );

export function exclusionCards(work) {
  const refusal = refusalPlace();
  const beyond = live(
    () => work.previewId,
    () => beyondLimits(work),
  );
  const excluded = live(
    () => [work.state.plan.exclude, work.previewId],
    ([exclude]) => [excludedTable(work, exclude, refusal), byName(work)],
  );
  return columns(card(t("Beyond a control limit"), beyond), card(t("Excluded"), excluded, refusal));
}

function beyondLimits(work) {
  const { names, t2, q = [], excluded } = work.preview.plots ?? {};
  if (!q.length) return hint(t("There is nothing to judge by yet."));
  const worst = (scan) => Math.max(t2[scan], q[scan]);
  const beyond = [...q.keys()].filter((scan) => !excluded[scan] && worst(scan) > 1);
  beyond.sort((a, b) => worst(a) - worst(b));
  // Of the scans of one name, the furthest stands for all.
  const scans = [...new Map(beyond.map((scan) => [names[scan], scan])).values()];
  if (!scans.length) return hint(t("No scan is beyond the limit of T² or Q."));
  scans.sort((a, b) => worst(b) - worst(a));
  const list = table(
    [
      [t("Sample"), (scan) => sampleName(work, names[scan], scan)],
      [t("T² over its limit"), (scan) => number(t2[scan], 2), "number"],
      [t("Q over its limit"), (scan) => number(q[scan], 2), "number"],
      [t("Actions"), (scan) => excludeButton(work, names[scan])],
    ],
    scans.slice(0, MOST_LISTED),
  );
  list.classList.add("short");
  const shown = { shown: MOST_LISTED, scans: count(scans.length) };
  return [list, scans.length > MOST_LISTED && hint(t("The furthest {shown} of {scans}.", shown))];
}

function excludedTable(work, exclude, refusal) {
  const without = (name, all) =>
    Object.fromEntries(Object.entries(all).filter(([n]) => n !== name));
  const restore = (name) =>
    refusal.attempt(() => work.changePlan((plan) => ({ exclude: without(name, plan.exclude) })));
  if (!Object.keys(exclude).length) return hint(t("No sample is excluded."));
  const list = table(
    [
      [t("Sample"), (name) => sampleName(work, name)],
      [t("Reason"), (name) => exclude[name]],
      [t("Actions"), (name) => action(t("Put back"), () => restore(name), "link")],
    ],
    Object.keys(exclude),
  );
  list.classList.add("short");
  return list;
}

function byName(work) {
  const names = [...new Set(work.preview.plots?.names)];
  function find({ sample }) {
    if (names.includes(sample.trim())) return askToExclude(work, sample.trim());
    throw new Problem({ cause: t("No scan is named {sample}.", { sample }), field: "sample" });
  }
  const mark = ({ target }) => {
    const scan = work.preview.plots.names.indexOf(target.value.trim());
    work.point(scan < 0 ? null : scan);
  };
  return (
    names.length > 0 &&
    form(
      find,
      html.div(
        { class: "by-name" },
        pickerField(t("Find a sample"), "sample", names, { required: true, oninput: mark }),
        html.button(t("Exclude…")),
      ),
    )
  );
}
