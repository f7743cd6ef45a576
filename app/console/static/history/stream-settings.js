// How a task's streams are averaged, matched to grab samples and kept.

import { Problem, send, taskPath } from "../api.js";
import { nameKey, number } from "../format.js";
import { t } from "../language.js";
import { askForChange } from "../parts/dialog.js";
import { action, field, fieldRow, numberInput, typedNumber } from "../parts/forms.js";
import { card, facts, folded } from "../parts/layout.js";
import { may } from "../session.js";

const seconds = (count) => t("{count} s", { count });
const inPercent = (share) => number(100 * share, 10);

/** `streams()` gives the names that may have a delay of their own. */
export function settingsCard(settings, streams) {
  const days = settings.keep_spectra_days;
  return card(
    [
      t("Settings for this task's streams"),
      may("administer") && action(t("Change the settings"), () => edit(settings, streams())),
    ],
    facts([
      [t("Averaging window"), seconds(settings.window_seconds)],
      [t("Most scans rejected"), `${inPercent(settings.max_rejected)}%`],
      [t("Delay to the grab sample"), seconds(settings.delay_seconds)],
      ...Object.entries(settings.delays).map(([stream, delay]) => [
        t("Delay of {stream}", { stream }),
        seconds(delay),
      ]),
      [
        t("Raw spectra are kept"),
        days == null ? t("As long as results") : t("{days} days", { days }),
      ],
    ]),
  );
}

function edit(settings, streams) {
  const own = Object.keys(settings.delays);
  const names = [...own, ...streams.filter((each) => !own.map(nameKey).includes(nameKey(each)))];
  const box = (words, name, value, help) =>
    field(words, numberInput(name, { value, required: name !== "keep_spectra_days" }), help);
  const delays = folded(
    t("Streams with a delay of their own (s)"),
    fieldRow(
      names.map((name) => field(name, numberInput("delay", { value: settings.delays[name] }))),
    ),
  );
  delays.open = own.length > 0;
  askForChange({
    title: t("Settings for this task's streams"),
    content: [
      box(
        t("Averaging window (s)"),
        "window_seconds",
        settings.window_seconds,
        t("Windows that are already stored keep their length."),
      ),
      box(
        t("Most scans rejected (%)"),
        "max_rejected",
        inPercent(settings.max_rejected),
        t("A window with more has no value."),
      ),
      box(
        t("Delay to the grab sample (s)"),
        "delay_seconds",
        settings.delay_seconds,
        t("The product's time from the probe to where samples are taken."),
      ),
      names.length > 0 && delays,
      box(
        t("Keep raw spectra (days)"),
        "keep_spectra_days",
        settings.keep_spectra_days,
        t("Older scans lose their spectra for good, and keep their results. Empty keeps all."),
      ),
    ],
    confirm: t("Save the settings"),
    done: t("The settings are saved."),
    submit: (values, data) =>
      send("PUT", taskPath(settings.task, "/streams/settings"), {
        body: { ...entered(values, data, names), based_on: settings.version },
      }),
  });
}

function entered(values, data, names) {
  const typed = (name) => typedNumber(values[name], name);
  const percent = typed("max_rejected");
  if (!(percent >= 0 && percent < 100))
    throw new Problem({ cause: t("Give a share from 0 to under 100%."), field: "max_rejected" });
  const delays = data.getAll("delay").map((text, at) => [names[at], typedNumber(text)]);
  return {
    window_seconds: typed("window_seconds"),
    max_rejected: percent / 100,
    delay_seconds: typed("delay_seconds"),
    delays: Object.fromEntries(delays.filter(([, delay]) => delay != null)),
    keep_spectra_days: typed("keep_spectra_days"),
    reason: values.reason,
  };
}
