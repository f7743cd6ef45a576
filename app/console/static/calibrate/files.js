// A calibration's files: adding them, what each is for, and what was read and joined.

import { fileParts, post } from "../api.js";
import { fill, html } from "../dom.js";
import { axisRange, count, number, span } from "../format.js";
import { said, t } from "../language.js";
import { openDialog, tell } from "../parts/dialog.js";
import { dropZone } from "../parts/drop-zone.js";
import { action, fieldRow, menu, pickerField, tick } from "../parts/forms.js";
import { actions, card, figures, folded, hint } from "../parts/layout.js";
import { caution, progress } from "../parts/notices.js";
import { table } from "../parts/tables.js";
import { knownNames } from "../parts/tasks.js";
import { failureNotice, notesList, OPTIONS, refusalPlace, worded } from "./messages.js";
import { isUnfinished, live } from "./workspace.js";

const BATCH_BYTES = 8 * 2 ** 20;
const BATCH_FILES = 500;
const FILES_UNFOLDED = 12;
const ROLES = [
  ["spectra", t("Spectra")],
  ["references", t("Lab values")],
  ["test", t("Test set")],
  ["unused", t("Not used")],
];

export const fileSize = (bytes) =>
  bytes < 2 ** 20 ? `${Math.ceil(bytes / 1024)} kB` : `${number(bytes / 2 ** 20)} MB`;

export function filesCard(work) {
  const refusal = refusalPlace();
  const sending = html.div({ class: "upload-slot" });
  const upload = (files, replace) =>
    refusal.attempt(() =>
      sendFiles(work, files, replace, sending).catch((error) => {
        if (error.code !== "file_name_taken" || replace) throw error;
        askToReplace(error.parameters.name, () => void upload(error.unsent, true));
      }),
    );
  const change = (files, role) =>
    work.change("PATCH", "/files", () => ({ body: { ids: files.map((each) => each.id), role } }));
  const edit = (files, role) => refusal.attempt(() => change(files, role));

  return card(
    t("1. Spectra and lab values"),
    dropZone(
      t("Drop spectra and lab values here"),
      t("Tables, workbooks, instrument files or zips, as they are and in any order."),
      (files) => upload(files, false),
      live(
        () => work.state.serving,
        (serving) => serving && action(t("Take the task's history"), () => askForHistory(work)),
      ),
    ),
    sending,
    refusal,
    live(
      () => work.state.files,
      (files) => files.length > 0 && fileList(files, edit, change),
    ),
    live(
      () => work.state.reading,
      (job) => readingState(job, () => refusal.attempt(() => work.change("POST", "/preview"))),
    ),
    live(
      () => work.previewId,
      () => work.preview && whatWasRead(work.preview),
    ),
  );
}

const askToReplace = (name, submit) =>
  openDialog({
    title: t("Replace the files of the same name?"),
    content: html.p(t("There is already a file named {name}. To keep both, rename one.", { name })),
    confirm: t("Replace"),
    submit,
  });

/** Its error has the files that are `unsent`. */
async function sendFiles(work, files, replace, place) {
  const batches = [];
  for (const file of files) {
    const last = batches.at(-1);
    const fits = last?.length < BATCH_FILES && sizeOf(last) + file.size <= BATCH_BYTES;
    if (fits) last.push(file);
    else batches.push([file]);
  }
  const bar = progress(t("Sending the files…"));
  place.append(bar);
  try {
    for (const [at, batch] of batches.entries()) {
      const onprogress = (share) => bar.show((at + share) / batches.length);
      const query = { replace };
      await work
        .change("POST", "/files", () => ({ body: fileParts(batch), query, onprogress }))
        .catch((error) =>
          Promise.reject(Object.assign(error, { unsent: batches.slice(at).flat() })),
        );
    }
  } finally {
    bar.remove();
  }
}

const sizeOf = (files) => files.reduce((sum, each) => sum + each.size, 0);

function fileList(files, edit, change) {
  const roleMenu = (file) =>
    menu(`role-${file.id}`, ROLES, file.role, {
      "aria-label": t("Use {name} as", file),
      onchange: async ({ target }) =>
        (await edit([file], target.value)) || (target.value = file.role),
    });
  const columns = [
    [t("File"), (file) => file.name],
    [t("Size"), (file) => fileSize(file.size), "number"],
    [t("Holds"), ({ found }) => found && contents(found), "prose"],
    [t("Used as"), (file) => file.role && roleMenu(file)],
    [t("Actions"), (file) => action(t("Remove"), () => edit([file], null), "link")],
  ];
  if (files.length <= FILES_UNFOLDED) return table(columns, files);

  // Of hundreds of scans' files, those that are something else or have a fault stay in view.
  const isPlain = ({ role, found }) => !role || (role === "spectra" && !found?.failure);
  const [plain, others] = [files.filter(isPlain), files.filter((each) => !isPlain(each))];
  const title = t("{files} files of spectra", { files: count(plain.length) });
  const list = folded(title);
  const removeAll = () =>
    openDialog({ title, confirm: t("Remove them all"), submit: () => change(plain, null) });
  const open = () =>
    fill(
      list,
      list.firstChild,
      table(columns, plain),
      actions(action(t("Remove them all"), removeAll)),
    );
  list.addEventListener("toggle", open, { once: true });
  return [others.length > 0 && table(columns, others), plain.length > 0 && list];
}

function contents({ scans, axis_range, rows, failure }) {
  if (failure) return hint(worded(failure.cause));
  if (scans == null) return t("{rows} rows of values", { rows: count(rows) });
  const range = axis_range && span(...axis_range.map((end) => number(end, 4)));
  return [t("Scans: {scans}", { scans: count(scans) }), range && ` (${range})`];
}

function readingState(job, again) {
  if (job?.failure) return failureNotice(job.failure, action(t("Read the files again"), again));
  const words = job?.state === "waiting" ? t("Waiting for the trainer…") : t("Reading the files…");
  return job && html.p({ class: "hint reading-state", role: "status" }, isUnfinished(job) && words);
}

function whatWasRead({ failure, notes, plots }) {
  const ends = plots && [plots.axis[0], plots.axis.at(-1)];
  return [
    failure && failureNotice(failure),
    plots &&
      figures([
        [t("Scans"), count(plots.names.length)],
        [t("Samples"), count(new Set(plots.samples).size)],
        [t("Axis"), axisRange({ ...plots, axis_range: ends })],
        [t("Points"), count(plots.points)],
      ]),
    notesList(notes),
  ];
}

export function historyFields(task, { instrument_id, extend }) {
  const names = knownNames(task);
  const picker = (words, name, list, value) =>
    pickerField(
      words,
      name,
      names.then((known) => known[list]),
      { value, placeholder: t("All") },
    );
  return [
    hint(t("Every stored scan that has a lab value, as it was measured.")),
    fieldRow(
      picker(t("Instrument"), "instrument_id", "instruments", instrument_id),
      picker(t("Product"), "product", "products"),
    ),
    html.div(
      tick(OPTIONS["--extend"], { name: "extend", checked: extend }),
      tick(t("Include rejected scans"), { name: "rejected" }),
    ),
  ];
}

export async function takeHistory(path, { instrument_id, product, extend, rejected }) {
  const { scans, simulated, left_out } = await post(`${path}/history`, {
    instrument_id: instrument_id.trim() || null,
    product: product.trim() || null,
    extend: Boolean(extend),
    rejected: Boolean(rejected),
  });
  const causes = Object.entries(left_out).map(([cause, scans]) =>
    html.li(t("{scans} left out: {cause}", { scans, cause: said(cause) })),
  );
  if (!causes.length && !simulated) return;
  tell(t("{scans} scans were taken", { scans }), [
    html.ul(causes),
    simulated > 0 && caution(t("{simulated} of them are simulated.", { simulated })),
  ]);
}

function askForHistory(work) {
  const { task, plan, files } = work.state;
  openDialog({
    title: t("Take the task's history"),
    content: historyFields(task, { extend: plan.extend || !files.length }),
    confirm: t("Take it"),
    submit: (values) => takeHistory(work.path, values).then(() => work.refresh()),
  });
}
