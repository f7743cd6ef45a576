// Files in, a verdict out.

import { fileParts, get, post, Problem, send, taskPath } from "../api.js";
import { fill, html } from "../dom.js";
import { axisRange, axisUnit, number, span } from "../format.js";
import { t } from "../language.js";
import { modelWarning } from "../parts/badges.js";
import { tell } from "../parts/dialog.js";
import { dropZone } from "../parts/drop-zone.js";
import { action, field, fieldRow, menu, numberInput, textInput } from "../parts/forms.js";
import { card, folded, heading } from "../parts/layout.js";
import { caution, empty, problemNotice } from "../parts/notices.js";
import { chooseTask } from "../parts/tasks.js";
import { batchView } from "../results/batch.js";
import { isHeader, sortCubes } from "../results/cube-files.js";
import { session } from "../session.js";
import { choices, QUANTITIES } from "../terms.js";

const { div, p } = html;

export async function measurePage(query) {
  const { model, picker } = await chooseTask(query.task);
  const path = (rest) => taskPath(model.task, rest);
  const details = detailsForm(model, picker);
  const outcome = div({ class: "stack outcome" }, nothingYet(model));
  let attempts = 0;

  /** `measure(key)` gives [{result, model}]. A retry repeats the key, so it is stored once. */
  async function run(measure, remark, key = crypto.getRandomValues(new Uint32Array(4)).join("-")) {
    const attempt = ++attempts;
    // The last sample's verdict must not stay up as if it were this one's.
    fill(outcome, div({ class: "empty", role: "status" }, p(t("Measuring…"))));
    let content;
    try {
      content = [await batchView(await measure(key)), remark];
    } catch (error) {
      if (attempt !== attempts) tell(t("An earlier drop was not measured"), problemNotice(error));
      content = problemNotice(error, () => run(measure, remark, key));
    }
    if (attempt !== attempts) return;
    fill(outcome, { tabindex: -1 }, content).focus({ preventScroll: true });
    outcome.firstElementChild.scrollIntoView({ block: "nearest" });
  }

  /** Each request is [route, body, default name]. The sample's name serves only once. */
  const measureAll = (requests, remark) =>
    run(async (key) => {
      // A number that the browser cannot read would be left out, and the file's own used.
      if (!details.reportValidity())
        throw new Problem({ cause: t("A number in the form cannot be read.") });
      const { task, sample_id, ...fields } = Object.fromEntries(new FormData(details));
      const [box, attempt, answers] = [details.elements.sample_id, attempts, []];
      box.value = "";
      try {
        for (const [index, [route, body, name]] of requests.entries()) {
          const query = { ...fields, sample_id: sample_id || name };
          const headers = { "Idempotency-Key": `${key}-${index}` };
          answers.push(...answersOf(await send("POST", path(route), { body, query, headers })));
        }
      } catch (error) {
        if (attempt === attempts) box.value ||= sample_id; // For the retry.
        throw error;
      }
      return answers;
    }, remark);

  function measureCubes(cubes, unused) {
    const files = unused.join(", ");
    measureAll(
      cubes.map(({ name, parts }) => ["/cubes", parts, name]),
      files !== "" &&
        caution(t("These belong to no cube, and were not measured: {files}", { files })),
    );
  }

  function take(files) {
    if (!files.some(isHeader)) return measureAll([["/predict", fileParts(files)]]);
    try {
      sortCubes(files, measureCubes);
    } catch (error) {
      attempts++;
      fill(outcome, problemNotice(error));
    }
  }

  // It takes nothing from the form: an example must not join a real lot.
  const tryExample = () =>
    run(async () => answersOf(await post(path("/predict"), await get(path("/example")))));

  const zone = dropZone(
    t("Drop instrument files here"),
    t("Tables, JCAMP-DX, SPC, OPUS, OMNIC, or an ENVI cube with its white and dark frames."),
    take,
    action(t("Try the example"), tryExample),
  );
  return [
    heading(t("Measure")),
    modelWarning(model),
    div({ class: "workbench" }, card(null, details, zone), outcome),
  ];
}

const answersOf = (reply) =>
  (reply.results ?? [reply]).map((result) => ({ result, model: reply.model }));

function detailsForm(model, picker) {
  const tied = session.instrument_id;
  const instrument = textInput("instrument_id", {
    value: tied ?? localStorage.getItem("instrument"),
    readonly: tied != null,
    onchange: () => localStorage.setItem("instrument", instrument.value),
  });
  const covariate = ({ name, low, high }) =>
    field(
      name,
      numberInput(`covariates.${name}`),
      t("Trained on {range}. Needed unless the file has it.", {
        range: span(number(low), number(high)),
      }),
    );
  const unstated = (name, options) => menu(name, [["", t("As the model's")], ...options]);
  return html.form(
    { onsubmit: (event) => event.preventDefault() },
    fieldRow(
      picker,
      field(t("Sample"), textInput("sample_id", { placeholder: t("As in the file") })),
      field(t("Lot"), textInput("lot")),
      field(t("Instrument"), instrument),
      model.covariates.map(covariate),
    ),
    folded(
      t("If the file does not say"),
      fieldRow(
        field(t("Quantity"), unstated("quantity", choices(QUANTITIES))),
        field(
          t("Axis unit"),
          unstated(
            "axis_unit",
            ["nm", "cm-1"].map((unit) => [unit, axisUnit(unit)]),
          ),
        ),
      ),
    ),
  );
}

const nothingYet = (model) =>
  empty(
    t("Drop a file anywhere, or try the example."),
    t("This model reads {range} and gives {targets}. Every result is kept in history.", {
      range: axisRange(model),
      targets: model.targets.map((each) => each.name).join(", "),
    }),
  );
