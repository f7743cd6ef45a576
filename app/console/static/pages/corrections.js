// Each instrument's decision and correction under the serving model, and the ways to make one.

import { get, taskPath } from "../api.js";
import { html } from "../dom.js";
import { instrumentName } from "../format.js";
import { t } from "../language.js";
import { correctionLines } from "../models/lines.js";
import { pageAddress } from "../navigation.js";
import { badge, modelWarning } from "../parts/badges.js";
import { action } from "../parts/forms.js";
import {
  actions,
  buttonLink,
  card,
  crumb,
  facts,
  heading,
  tabbedHeading,
  when,
} from "../parts/layout.js";
import { caution, empty } from "../parts/notices.js";
import { table } from "../parts/tables.js";
import { chooseTask } from "../parts/tasks.js";
import { adviceCard } from "../quality/advice.js";
import { leftOutList, ofInstrument, retire, WAYS, withdraw } from "../quality/corrections.js";
import { INSTRUMENT_STATES } from "../quality/terms.js";
import { may } from "../session.js";

export async function correctionsPage(query) {
  const { model, picker } = await chooseTask(query.task);
  const corrections = await get(taskPath(model.task, "/corrections"));
  const { instruments, unknown_instruments: unknown } = corrections;
  const nothing = empty(
    t("No scan has named an instrument yet."),
    t(
      "Every instrument is taken as it is. An admin can correct one that has drifted, or add another.",
    ),
  );
  const tile = ([title, about, open]) =>
    card(null, html.p(about), actions(action(title, () => open(corrections, title))));
  return [
    tabbedHeading("corrections", picker),
    modelWarning(model),
    unknown.length > 0 &&
      caution(
        t("These have no correction, so their results are suspect at best: {instruments}", {
          instruments: unknown.map(instrumentName).join(", "),
        }),
      ),
    card(null, instruments.length ? table(listed(corrections), instruments) : nothing),
    may("administer") && html.div({ class: "columns tiles" }, WAYS.map(tile)),
  ];
}

function listed(corrections) {
  const { task, items, unknown_instruments: unknown } = corrections;
  function describe({ instrument_id, state }) {
    if (unknown.includes(instrument_id))
      return badge([t("Suspect under this version"), "doubt", "warning"]);
    const correction = ofInstrument(items, instrument_id);
    if (state !== "corrected" || !correction) return null;
    return [facts(correctionLines(correction)), leftOutList(correction.left_out)];
  }
  const controls = ({ instrument_id, state }) =>
    actions(
      state !== "retired" &&
        buttonLink(pageAddress("advice", { task, instrument_id }), t("Advice")),
      may("administer") && [
        state !== "retired" && action(t("Retire"), () => retire(corrections, instrument_id)),
        state !== "undecided" && action(t("Withdraw"), () => withdraw(corrections, instrument_id)),
      ],
    );
  return [
    [t("Instrument"), (each) => instrumentName(each.instrument_id)],
    [t("State"), (each) => badge(INSTRUMENT_STATES[each.state])],
    [t("Correction"), describe, "prose"],
    [t("Since"), (each) => when(each.since)],
    [t("Change"), controls],
  ];
}

/** The advice for an instrument that has no alarm, from its latest lab values. */
export const advicePage = ({ task = "-", instrument_id = "" }) => [
  crumb(t("Corrections"), "corrections", { task }),
  heading(t("Advice for {instrument}", { instrument: instrumentName(instrument_id) })),
  adviceCard(task, { instrument_id }),
];
