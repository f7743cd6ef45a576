// What a stream reads now. A value that is bad, stale or out of contact is not shown at all.

import { html } from "../dom.js";
import { localTime, predictionText } from "../format.js";
import { said, t } from "../language.js";
import { badge } from "../parts/badges.js";
import { hint } from "../parts/layout.js";
import { VERDICTS } from "../terms.js";
import { LIVE_QUALITIES } from "./terms.js";

const { div, p, small, span } = html;

export const LIVE_PACE = { everyMs: 1500, mostMs: 5000 };

/** The value, once the console can no longer tell whether it is current. */
export const outOfContact = (live) => ({ ...live, quality: "lost" });

export function liveValue(live) {
  const { quality, result, lot, product, instrument_id } = live;
  const time = localTime(live.measured_at);
  const absence = {
    bad: t("No value: {rejected} of the latest {scans} scans were rejected.", live),
    stale: t("No current value. The last scan was at {time}.", { time }),
    lost: t("No current value: the service has not answered."),
  }[quality];
  const about = [lot && t("Lot {lot}", live), product, instrument_id].filter(Boolean);
  return [
    div(
      { class: "actions" },
      !absence && result.verdict && badge(VERDICTS[result.verdict]),
      badge(LIVE_QUALITIES[quality]),
    ),
    absence ? p({ class: "absent" }, absence) : readings(live),
    !absence && result.reasons.map((reason) => hint(said(reason))),
    !absence &&
      hint(
        t("Average of {scans} scans, up to {time}", {
          scans: live.scans - live.rejected,
          time: time.slice(11),
        }),
      ),
    about.length > 0 && hint(about.join(" · ")),
  ];
}

const readings = ({ result, unfit }) =>
  div(
    { class: "readings" },
    Object.entries(result.predictions ?? {}).map(([name, prediction]) =>
      div(
        small(name),
        span({ class: "reading" }, predictionText(prediction)),
        unfit.includes(name) && badge([t("Not fit for use"), "bad", "barred"]),
      ),
    ),
  );
