// One stream: its live value, and the trend of its windows against the limits.

import { get, post, send, taskPath } from "../api.js";
import { trendChart } from "../charts/trend.js";
import { fill, html } from "../dom.js";
import { localTime, named, utcTime } from "../format.js";
import { enteredValues, valueField } from "../history/lab-entry.js";
import { LIVE_PACE, liveValue, outOfContact } from "../history/live-value.js";
import { lotLink } from "../history/lot-list.js";
import { receiptView } from "../history/receipt.js";
import { inUse, keepFresh } from "../history/refreshing.js";
import { said, t } from "../language.js";
import { pageAddress } from "../navigation.js";
import { badge, modelWarning } from "../parts/badges.js";
import { openDialog, tell } from "../parts/dialog.js";
import { action, field, fieldRow, filterMenu, textInput } from "../parts/forms.js";
import { buttonLink, card, crumb, heading, hint, when } from "../parts/layout.js";
import { table } from "../parts/tables.js";
import { targetsOf } from "../parts/tasks.js";
import { resultSummary } from "../results/predictions.js";
import { may } from "../session.js";
import { VERDICTS } from "../terms.js";

const PERIODS = [
  ["10", t("10 minutes")],
  ["30", t("30 minutes")],
  ["120", t("2 hours")],
  ["720", t("12 hours")],
];
const TREND_EVERY_MS = 3000;
const RESTING_MS = 10_000;
const MOST_ROWS = 20;

export async function streamPage({ task = "-", stream, minutes = "30" }, signal) {
  const reader = (period) => (options) =>
    send("GET", taskPath(task, "/streams/trend"), {
      query: { stream, minutes: period },
      ...options,
    });
  const [model, first] = await Promise.all([get(taskPath(task)), reader(minutes)()]);
  const now = html.div({ class: "stack live-value" });
  const past = html.div({ class: "stack" });
  const isInUse = inUse(past, RESTING_MS);
  let latest;

  const showLive = ({ live }) => fill(now, liveValue((latest = live)));
  const showTrend = (trend) => isInUse() || fill(past, trendCards(task, trend, minutes));
  showLive(first);
  showTrend(first);
  return [
    crumb(t("Streams"), "streams", { task }),
    heading(
      t("Stream {stream}", first),
      filterMenu(t("Period"), "minutes", PERIODS, minutes),
      buttonLink(pageAddress("history", { task, stream }), t("Its scans")),
      may("enter_lab_values") &&
        action(t("Enter a grab sample"), () => enterGrabSample(model, stream)),
    ),
    modelWarning(model),
    // The live value is read by itself, so that a long trend cannot hold it up.
    keepFresh({
      read: reader(1),
      show: showLive,
      lost: () => showLive({ live: outOfContact(latest) }),
      signal,
      ...LIVE_PACE,
    }),
    card(t("Now"), now),
    past,
    keepFresh({ read: reader(minutes), show: showTrend, signal, everyMs: TREND_EVERY_MS }),
  ];
}

function trendCards(task, { points, live, specification, window_seconds }, minutes) {
  if (!points.length) return card(null, hint(t("The stream has no scan in this period.")));
  // By the service's clock, as this device's may be off.
  const until = Date.parse(live.measured_at) + 1000 * live.age_seconds;
  const period = [until - 60_000 * minutes, until];
  const units = new Map(
    points
      .flatMap((point) => Object.entries(point.predictions ?? {}))
      .filter(([, prediction]) => prediction.kind === "value")
      .map(([name, { unit }]) => [name, unit]),
  );
  const chart = ([target, unit]) =>
    card(
      named(target, unit),
      trendChart({
        points,
        target,
        unit,
        period,
        product: live.product,
        limits: specification?.limits[target],
      }),
    );
  const listed = [
    [t("Window from"), (each) => when(each.start)],
    [t("Result"), resultSummary],
    [t("Scans"), (each) => each.scans, "number"],
    [t("Rejected"), (each) => each.rejected, "number"],
    [t("Lot"), ({ lot }) => lotLink({ task, lot }) || null],
    points.some((each) => each.product) && [t("Product"), (each) => each.product],
    [
      t("Verdict"),
      (each) => [badge(VERDICTS[each.verdict]), each.reasons.map((reason) => hint(said(reason)))],
      "prose",
    ],
  ];
  return [
    [...units].map(chart),
    card(
      t("The latest windows of {seconds} s", { seconds: window_seconds }),
      table(listed, points.slice(-MOST_ROWS).reverse()),
    ),
  ];
}

function enterGrabSample(model, stream) {
  const targets = targetsOf(model);
  const latest = localTime(Date.now()).replace(" ", "T");
  const taken = textInput("taken", {
    type: "datetime-local",
    step: 1,
    max: latest,
    required: true,
  });
  openDialog({
    title: t("Enter a grab sample"),
    content: [
      field(
        t("Taken at"),
        taken,
        t("It is matched to the window that passed the probe, allowing for the delay."),
      ),
      fieldRow(targets.map((target) => valueField(target))),
    ],
    confirm: t("Save the lab value"),
    async submit({ taken }, data) {
      const values = enteredValues(targets, data, { stream, measured_at: utcTime(taken) });
      const receipt = await post("references", values, { task: model.task });
      tell(t("Lab values"), receiptView(receipt));
    },
  });
}
