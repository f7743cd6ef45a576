// A drop that was not measured: why, in an operator's terms, and what can be done about it.

import { Problem } from "../api.js";
import { html } from "../dom.js";
import { t } from "../language.js";
import { pageAddress } from "../navigation.js";
import { action } from "../parts/forms.js";
import { actions, buttonLink } from "../parts/layout.js";
import { notice, problemNotice } from "../parts/notices.js";
import { may, session } from "../session.js";
import { FIELD_NAMES, term } from "../terms.js";
import { answer, measureWithout, submit, uploads } from "./sending.js";

const { div, p, strong } = html;

const OTHER_SOURCE = t(
  "The file is probably from another instrument, or for another task. Check the task, and the file.",
);
const FRAMES = t("Drop its white and dark frames with it, each as a header and a data file.");
const UNSTATED = t("Under “If the file does not say”, set it back to “As the model's”.");

/** In place of the service's fixes, which speak to programmers. */
const FIXES = {
  range_not_covered: OTHER_SOURCE,
  gap_in_spectrum: OTHER_SOURCE,
  wrong_number_of_values: OTHER_SOURCE,
  other_geometry: OTHER_SOURCE,
  no_axis_found: t("If it is a table of lab values, it belongs under Lab values, in History."),
  unknown_format: t("Drop the instrument's own file or its export, not a picture or a document."),
  covariate_missing: t("Type it into the form, and measure again."),
  given_contradicts_scale: UNSTATED,
  cube_axis_unit: UNSTATED,
  cube_of_counts: FRAMES,
  cube_too_bright: FRAMES,
  cube_header_as_spectrum: t("Drop the header, named .hdr, together with its data file, unzipped."),
  cube_needs_classes: t("Choose a task that is trained for cubes."),
  body_too_large: t("Drop fewer files at a time, or export a smaller one."),
  other_instrument: t("Measure it with that instrument's own key."),
};

/** `again(drop)` sends it with what the form now holds. */
export function refusalView(drop, again) {
  const { problem, task } = drop;
  const upload = uploads.get(drop);
  const asked = QUESTIONS[problem.code]?.(problem);
  const title =
    problem.code === "no_answer"
      ? t("No result for {label}", drop)
      : t("Not measured: {label}", drop);
  const titled = (content) => div({ class: "unmeasured" }, p(strong(title)), content);
  if (asked) return titled(questionNotice(drop, asked));

  let fix = FIXES[problem.code] ?? problem.fix;
  if (problem.status === 401) fix = t("Sign in, and drop the files again.");
  if (problem.passing && !upload) fix = t("Drop the same files again. They will be stored once.");
  const bad = upload?.files.length > 1 && fileAtFault(problem, upload.files);
  const isOfForm = problem.status === 422 && FORM_FIELD.test(fieldOf(problem));
  return titled(
    problemNotice(
      problem instanceof Problem
        ? new Problem({ ...problem, cause: problem.message, fix })
        : problem,
      upload && (() => submit(drop)),
      upload && again && isOfForm && action(t("Measure again"), () => again(drop)),
      bad && action(t("Measure the others, without {name}", bad), () => measureWithout(drop, bad)),
      problem.code === "no_axis_found" &&
        may("enter_lab_values") &&
        buttonLink(pageAddress("lab-values", { task }), t("Lab values")),
    ),
  );
}

const FORM_FIELD = /^(covariates|claimed|product|quantity|axis_unit|lot|sample_id|instrument_id)/;
const fieldOf = ({ field }) => (field ?? "").replace(/^spectra\[\d+\]\./, "");

/** The service names the file, or the scan, which may be named after its file. */
function fileAtFault({ parameters: { file, sample_id } = {} }, files) {
  const named = files.filter(({ name }) =>
    file == null ? name.replace(/\.[^.]*$/, "") === sample_id : name === file,
  );
  return named.length === 1 && named[0];
}

/** By code: {words, advice, field, choices}. The first choice is the safer. */
const QUESTIONS = {
  given_contradicts_file(problem) {
    const field = fieldOf(problem);
    const about = { ...problem.parameters, name: term(FIELD_NAMES, problem.parameters.name) };
    const isTied = field === "instrument_id" && session.instrument_id != null;
    return {
      words: t("{name}: the form says {given}, but the file says {own}.", about),
      advice: t("Which is right? The answer holds for every scan of this drop."),
      field,
      choices: [
        !isTied && ["file", t("Use the file's, {own}", about)],
        ["given", t("Use the form's, {given}", about)],
      ],
    };
  },
  one_name_for_several: ({ parameters }) => ({
    words: t("Are these {count} scans all of the sample {given}?", parameters),
    advice: t("Scans of one sample are averaged, which can hide a failure."),
    field: "sample_id",
    choices: [
      ["file", t("No, keep them apart")],
      ["given", t("Yes, they are one sample")],
    ],
  }),
  no_dark_frame: () => ({
    words: t("The cube has a white frame, but no dark frame."),
    advice: t("Drop it again with both, unless the camera takes the dark current off itself."),
    field: "dark",
    choices: [["none", t("Measure without a dark frame")]],
  }),
};

const questionNotice = (drop, { words, advice, field, choices }) =>
  div(
    { role: "alert" },
    notice(
      ["doubt", "query"],
      p(strong(words)),
      uploads.has(drop)
        ? [
            p(advice),
            actions(
              choices
                .filter(Boolean)
                .map(([choice, text]) => action(text, () => answer(drop, field, choice))),
            ),
          ]
        : p(t("Drop the files again to answer.")),
    ),
  );
