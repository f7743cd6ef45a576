// Starting a training, following it, and what each one made.

import { address, taskPath } from "../api.js";
import { html } from "../dom.js";
import { count, named, number, percent } from "../format.js";
import { language, said, t } from "../language.js";
import { pageAddress } from "../navigation.js";
import { badge, isSimulated, modelWarning } from "../parts/badges.js";
import { action, field, textInput } from "../parts/forms.js";
import { actions, buttonLink, card, folded, hint, when } from "../parts/layout.js";
import { caution, command, progress } from "../parts/notices.js";
import { table } from "../parts/tables.js";
import { excludeButton } from "./exclusions.js";
import { failureNotice, notesList, refusalPlace } from "./messages.js";
import { isUnfinished, live } from "./workspace.js";

const STATES = {
  waiting: [t("Waiting"), "plain", "dash"],
  running: [t("Training"), "info", "wave"],
  storing: [t("Training"), "info", "wave"],
  failed: [t("Failed"), "bad", "cross"],
  cancelled: [t("Cancelled"), "plain", "barred"],
};
const STAGES = new Map([
  ["reading the files", t("Reading the files…")],
  ["choosing the preprocessing", t("Choosing the preprocessing…")],
  ["searching", t("Searching for the best model…")],
  ["fitting the checks and intervals", t("Fitting the checks and intervals…")],
  ["exporting", t("Writing the model and its report…")],
]);

export const trainerNotice = () =>
  caution(
    html.p(html.strong(t("No trainer is running, so files are kept but not read or trained on."))),
    html.p(t("On a machine that has the service's models and database, run:")),
    command('pip install ".[train]" && overtone trainer'),
    html.p(t("With Docker Compose:")),
    command("docker compose up --detach trainer"),
  );

export function jobBadge({ state, trained }) {
  if (!trained) return badge(STATES[state]);
  const version = t("Version {version}", trained);
  if (isSimulated(trained)) return badge([`${version}: ${t("Simulated")}`, "simulated", "flask"]);
  if (trained.fit_for_use) return badge([`${version}: ${t("Fit for use")}`, "good", "tick"]);
  return badge([`${version}: ${t("Not fit for use")}`, "bad", "barred"]);
}

export function trainingCard(work) {
  const refusal = refusalPlace();
  const latest = () => work.state.trainings[0];
  return card(
    t("4. Train"),
    live(
      () => [isUnfinished(latest()), work.state.trainings.length > 0],
      ([busy, again]) => (busy ? underWay(work, refusal) : startForm(work, again, refusal)),
    ),
    refusal,
    live(
      () => [work.state.trainings.filter((job) => !isUnfinished(job)), work.state.serving],
      ([[last, ...earlier]]) => [
        last && outcome(work, last),
        earlier.length > 0 &&
          folded(
            t("Earlier trainings"),
            earlier.map((job) => outcome(work, job)),
          ),
      ],
    ),
  );
}

function startForm(work, again, refusal) {
  async function onsubmit(event) {
    event.preventDefault();
    const reason = new FormData(event.target).get("why").trim() || t("Trained in the console.");
    // What is trained is what the page shows, even a choice that is still being typed.
    if (!(await document.querySelector(".plan-form").save())) return;
    refusal.attempt(() => work.change("POST", "/train", () => ({ body: { reason } })));
  }
  return html.form(
    { class: "by-name", onsubmit },
    field(t("Note for the audit trail"), textInput("why", { placeholder: t("optional") })),
    html.button({ class: "primary" }, again ? t("Train again") : t("Train")),
  );
}

function underWay(work, refusal) {
  const cancel = () => refusal.attempt(() => work.change("POST", "/cancel"));
  const bar = live(
    () => work.state.trainings[0],
    (job) => {
      const shown = progress(stageWords(job));
      shown.show(job.progress ?? 0);
      return shown;
    },
  );
  return [
    bar,
    actions(
      action(t("Cancel the training"), cancel),
      hint(t("It goes on if you leave this page.")),
    ),
  ];
}

/** A stage may begin with its target's name, as in "fat: searching". */
function stageWords({ state, stage }) {
  if (state === "waiting") return t("Waiting for the trainer…");
  if (state === "storing") return t("Storing the model…");
  const [, target = "", own = "reading the files"] = /^(.*: )?(.+)$/s.exec(stage ?? "") ?? [];
  return target + (STAGES.get(own) ?? `${t("Training")}…`);
}

function outcome(work, job) {
  const { trained, failure } = job;
  const about = hint(when(job.changed_at), ` · ${job.actor}`);
  return html.div(
    { class: "training" },
    actions(jobBadge(job), about),
    failure && failureNotice(failure),
    trained && result(work, trained),
  );
}

function result(work, trained) {
  const { task, serving } = work.state;
  const { version, targets, left_out } = trained;
  const report = address(taskPath(task, "/report"), { version, lang: language });
  const onward = (page, query, words) =>
    html.a({ class: "button primary", href: pageAddress(page, query) }, words);
  return [
    modelWarning({ ...trained, task }) || html.p(said(trained.fitness)),
    notesList(trained.warnings),
    table(figureColumns(targets), targets),
    hint(
      t("From {samples} samples, each predicted by a fit that had not seen it.", {
        samples: count(trained.samples),
      }),
    ),
    left_out.length > 0 &&
      table(
        [
          [t("Left out by the training"), ([name]) => name],
          [t("Reason"), ([, why]) => said(why), "prose"],
          [t("Actions"), ([name]) => excludeButton(work, name)],
        ],
        left_out,
      ),
    actions(
      html.a({ class: "button", href: report, target: "_blank" }, t("Training report")),
      buttonLink(pageAddress("model", { task, version }), t("Model card")),
      version === serving
        ? [onward("measure", { task }, t("Measure with it")), hint(t("This version is serving."))]
        : onward("comparison", { task, version }, t("Compare and promote")),
    ),
  ];
}

function figureColumns(targets) {
  const metric = (words, name, write, set = "metrics") =>
    targets.some((each) => name in each[set]) && [
      words,
      (each) => write(each[set][name]),
      "number",
    ];
  return [
    [t("Target"), (each) => named(each.name, each.unit)],
    metric("RMSECV", "rmse", number),
    metric("R²", "r2", (value) => value?.toFixed(3)),
    metric("RPD", "rpd", (value) => value?.toFixed(1)),
    metric(t("Accuracy"), "accuracy", percent),
    metric(t("Sensitivity"), "sensitivity", percent),
    metric(t("Specificity"), "specificity", percent),
    metric(t("RMSE on the test set"), "rmse", number, "test_metrics"),
    metric(t("Accuracy on the test set"), "accuracy", percent, "test_metrics"),
    [t("Fit for use"), ({ fit_for_use }) => (fit_for_use ? t("Yes") : t("No"))],
  ];
}
