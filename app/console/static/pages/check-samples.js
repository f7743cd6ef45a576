// Stable samples that are scanned daily, to watch an instrument without the lab.

import { get, taskPath } from "../api.js";
import { instrumentName, number, sameName, withUnit } from "../format.js";
import { said, t } from "../language.js";
import { numbersText } from "../models/lines.js";
import { badge } from "../parts/badges.js";
import { action } from "../parts/forms.js";
import { actions, card, hint, tabbedHeading, when } from "../parts/layout.js";
import { caution, empty } from "../parts/notices.js";
import { table } from "../parts/tables.js";
import { knownNames } from "../parts/tasks.js";
import { controlCard } from "../quality/control.js";
import {
  addCheckSample,
  certify,
  removeCheckSample,
  renewMaterial,
  valueTargets,
} from "../quality/monitoring.js";
import { CHART_STATES, worstFirst } from "../quality/terms.js";
import { chooseVersion, nameFilter } from "../quality/filters.js";
import { may } from "../session.js";

export async function checkSamplesPage(query) {
  const { model, serves, pickers, warnings } = await chooseVersion(query);
  const { task, version } = model;
  const { instrument_id } = query;
  const [{ items }, monitoring, names] = await Promise.all([
    get(taskPath(task, "/check-samples"), { version, instrument_id }),
    get(taskPath(task, "/monitoring")),
    knownNames(task),
  ]);
  const mayChange = serves && may("administer");
  const scanned = items.filter((chart) => chart.points.length);

  function state({ sample_id }) {
    const [worst] = scanned.filter((each) => each.sample_id === sample_id).sort(worstFirst);
    return badge(worst ? CHART_STATES[worst.state] : [t("Waiting for a scan"), "plain", "dash"]);
  }
  function controls({ sample_id }) {
    const button = (words, open) => action(words, () => open(model, monitoring, sample_id));
    return actions(
      valueTargets(model).length > 0 && button(t("Certified values"), certify),
      button(t("New material"), renewMaterial),
      button(t("Remove"), removeCheckSample),
    );
  }
  const listed = [
    [t("Sample"), (each) => each.sample_id],
    [t("State"), state],
    [t("Held to"), (each) => numbersText(each.values) || t("Its first readings")],
    [t("In use since"), (each) => when(each.since)],
    mayChange && [t("Change"), controls],
  ];
  const nothing = empty(
    t("No check samples."),
    t(
      "Scan one stable sample every day under the same name. Once an admin adds that name here, it is charted against its first readings.",
    ),
  );
  const { check_samples } = monitoring;
  return [
    tabbedHeading(
      "check-samples",
      pickers,
      nameFilter(t("Instrument"), "instrument_id", names.instruments, instrument_id),
      mayChange && action(t("Add a check sample"), () => addCheckSample(model, monitoring)),
    ),
    warnings,
    card(null, check_samples.length ? table(listed, check_samples) : nothing),
    scanned.map((chart) =>
      controlCard(`${chart.sample_id} · ${chart.target}`, chart, heldTo(chart)),
    ),
  ];
}

/** The certified value, or else each instrument's baseline for its latest reading. */
function heldTo({ certified, baselines, points, instruments, target, unit }) {
  const amount = (value) => withUnit(number(value, 4), unit);
  if (certified != null)
    return hint(t("Certified value: {value}", { value: withUnit(certified, unit) }));
  const latest = Object.entries(instruments).map(([id, state]) => {
    const own = (each) => sameName(each.instrument_id ?? "", id);
    const { correction } = points.findLast(own);
    const baseline = baselines.findLast((each) => own(each) && each.correction === correction);
    return {
      instrument: instrumentName(id),
      state,
      cause: baseline?.cause,
      value: baseline?.values[target],
    };
  });
  const formed = latest
    .filter(({ cause, value }) => !cause && value != null)
    .map(({ instrument, value }) => `${instrument} ${amount(value)}`);
  return [
    latest
      .filter(({ state, cause }) => state === "no_baseline" || (cause && state !== "in_control"))
      .map((each) =>
        caution(t("{instrument} has no baseline yet.", each), " ", each.cause && said(each.cause)),
      ),
    formed.length > 0 && hint(t("Baselines: {values}", { values: formed.join(" · ") })),
  ];
}
