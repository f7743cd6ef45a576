// Files in, a verdict out.

import { fill, html } from "../dom.js";
import { axisRange } from "../format.js";
import { t } from "../language.js";
import { detailsForm, setSampleName, takeFields } from "../measuring/details.js";
import { dropList, dropName, dropState } from "../measuring/drop-list.js";
import { resultsOf, statesOf } from "../measuring/outcome.js";
import { refusalView } from "../measuring/refusals.js";
import { events, measureExample, measureFiles, submit } from "../measuring/sending.js";
import { changed, isPending, onChange, show, shownDrops, sitting } from "../measuring/sitting.js";
import { here } from "../navigation.js";
import { modelWarning } from "../parts/badges.js";
import { tell } from "../parts/dialog.js";
import { dropZone } from "../parts/drop-zone.js";
import { action } from "../parts/forms.js";
import { actions, card, heading } from "../parts/layout.js";
import { empty, problemNotice } from "../parts/notices.js";
import { chooseTask, targetsOf } from "../parts/tasks.js";
import { noteAtSignIn } from "./sign-in.js";

const { div, p } = html;

// An answer that comes after the page was left must still be seen, unless all is well.
events.addEventListener("answer", ({ detail: drop }) => {
  if (drop.problem?.status === 401) return noteAtSignIn(refusalView(drop));
  const isWell = ["pass", "measured"].includes(drop.rows?.[0].outcome);
  if (isWell || ["", "measure"].includes(here().page)) return;
  tell(t("An answer has come on Measure"), [p(dropName(drop)), actions(dropState(drop))]);
});

export async function measurePage(query, signal) {
  const { model, picker } = await chooseTask(query.task);
  const details = detailsForm(model, picker);
  const outcome = div({ class: "stack outcome", tabindex: -1 });
  const list = div({ class: "sitting" });
  let drawings = 0;

  function again(drop) {
    const fields = takeFields(details);
    drop.fields = { ...fields, sample_id: fields.sample_id || drop.fields.sample_id };
    submit(drop);
  }

  async function draw() {
    const drawing = ++drawings;
    const drops = shownDrops();
    const states = () =>
      drops.length
        ? statesOf(drops, drops.every(({ task }) => task === model.task) && again)
        : nothingYet(model);
    fill(list, dropList());
    // The last sample's verdict must not stay up as if it were this one's.
    const isWaiting = !drops.length || isPending(drops[0]);
    if (isWaiting || drops.every(({ rows }) => !rows)) return fill(outcome, states());

    const results = await resultsOf(drops).catch((error) => problemNotice(error, changed));
    if (drawing !== drawings) return;
    const [{ name }, scrolled] = [
      document.activeElement,
      outcome.querySelector(".table")?.scrollTop,
    ];
    fill(list, dropList());
    fill(outcome, states(), results);
    if (sitting.chosen && scrolled) outcome.querySelector(".table")?.scrollTo(0, scrolled);
    if (name === sitting.chosen) outcome.querySelector("[aria-pressed=true]")?.focus();
  }

  // A refused drop's name goes back in its box for the next try, unless another has been typed.
  const box = details.elements.sample_id;
  function sending({ detail: drop }) {
    if (box.value === drop.fields.sample_id) setSampleName(details, "");
  }
  function answered({ detail: drop }) {
    if (drop.problem && drop === sitting.drops[0] && !box.value)
      setSampleName(details, drop.fields.sample_id ?? "");
    if (!document.activeElement.matches("input")) outcome.focus({ preventScroll: true });
  }

  const zone = dropZone(
    t("Drop instrument files here"),
    t(
      "Tables, Excel, JCAMP-DX, SPC, OPUS, OMNIC, ASD, FOSS, PerkinElmer, Viavi, Ocean Optics, a zip of them, or an ENVI cube with its white and dark frames.",
    ),
    (files) => measureFiles(model.task, files, takeFields(details)),
    action(t("Try the example"), () => measureExample(model.task)),
  );
  if (query.task && shownDrops().some((drop) => drop.task !== model.task && !isPending(drop)))
    show([]);
  await draw();
  onChange(async () => {
    await draw();
    if (document.activeElement === outcome)
      outcome.firstElementChild?.scrollIntoView({ block: "nearest" });
  }, signal);
  events.addEventListener("sending", sending, { signal });
  events.addEventListener("answer", answered, { signal });
  return [
    heading(t("Measure")),
    modelWarning(model),
    div({ class: "workbench" }, card(null, details, zone), outcome, list),
  ];
}

const nothingYet = (model) =>
  empty(
    t("Drop a file anywhere, or try the example."),
    t("This model reads {range} and gives {targets}. Every result is kept in history.", {
      range: axisRange(model),
      targets: targetsOf(model)
        .map((each) => each.name)
        .join(", "),
    }),
  );
