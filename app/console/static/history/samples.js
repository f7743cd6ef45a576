// A sample as it was judged: with its lab values in place, and whatever holds it.

import { html } from "../dom.js";
import { NONE, predictionText, withUnit } from "../format.js";
import { t } from "../language.js";
import { badge } from "../parts/badges.js";
import { link } from "../parts/layout.js";
import { alarmLink } from "../quality/alarms.js";

const { div, small, span } = html;
const FROM_LAB = [t("Lab"), "info", "flask"];

export const labValueLink = (id) => link("lab-value", { id }, t("Lab value {id}", { id }));

/** Links to the alarms and unsettled lab values that keep a sample or a lot from passing. */
export const holdLinks = ({ alarms, waiting_values }) => [
  ...alarms.map(alarmLink),
  ...waiting_values.map(labValueLink),
];

/** Every value that the verdict rests on. A lab value stands before what the scans gave. */
export function reportedValues(sample) {
  const lines = [sample, ...sample.linked].flatMap((each) =>
    Object.entries(each.reported).map(([name, value]) =>
      div(
        small(name),
        " ",
        each.from_lab.includes(name) ? labValue(each, name) : predicted(value),
        value.claimed && div(small(t("Claimed: {claimed}", value))),
      ),
    ),
  );
  return lines.length ? div({ class: "summary" }, lines) : NONE;
}

const predicted = (prediction) =>
  span({ class: prediction.kind === "value" && "tight" }, predictionText(prediction));

function labValue({ lab_values, reported, predictions }, name) {
  const given = lab_values.filter(({ target }) => target === name);
  const scanned = predictions?.[name];
  return [
    given.map(({ id, value }) => [
      link("lab-value", { id }, withUnit(value, reported[name].unit)),
      " ",
    ]),
    badge(FROM_LAB),
    scanned && div(small(t("The scans gave {value}", { value: predictionText(scanned) }))),
  ];
}

/** A stream's window has no name of its own. */
export const sampleName = ({ stream, sample_id }) =>
  stream ? t("A window of {stream}", { stream }) : sample_id;
