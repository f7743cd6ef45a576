// Sends what was dropped, once, and puts the answer in the sitting.

import { fileParts, get, Problem, send, taskPath } from "../api.js";
import { t } from "../language.js";
import { recall, remember } from "../memory.js";
import { progress } from "../parts/notices.js";
import { cubeParts, isHeader, sortCubes } from "../results/cube-files.js";
import { addDrop, changed, isPending, makeWay, MOST_ROWS, setResults, sitting } from "./sitting.js";

const MOST_NAMED = 5;
// A retry cannot store twice, so it is safe to give up early.
const PATIENCE_S = { predict: 20, cubes: 60, eachMegabyte: 1 };

/** What a reload loses, by drop: {route, files, cube, count, answers, bar}. */
export const uploads = new WeakMap();

/** The replies' results by id, for when the service cannot be asked for their records. */
export const replies = new Map();

/** Tells of each drop when it is `sending`, and when it has its `answer`. */
export const events = new EventTarget();

const announce = (name, detail) => events.dispatchEvent(new CustomEvent(name, { detail }));

export function listing(names) {
  const more = names.length - MOST_NAMED;
  const first = names.slice(0, MOST_NAMED).join(", ");
  return more > 0 ? `${first} ${t("and {more} more", { more })}` : first;
}

const labelOf = (files) => listing(files.map(({ name }) => name));

/** `fields` are the form's, as typed. */
export async function measureFiles(task, files, fields) {
  const signature = JSON.stringify([
    task,
    files.map(({ name, size, lastModified }) => [name, size, lastModified]),
    { ...fields, sample_id: "" },
  ]);
  const isTwin = (drop) =>
    drop.signature === signature && ["", drop.fields.sample_id].includes(fields.sample_id);
  if (sitting.drops.some((drop) => isTwin(drop) && isPending(drop))) return;

  function add(label, upload, problem) {
    // If the answer to the same files was lost, they may be stored already.
    const lost = sitting.drops.find(
      (drop) => isTwin(drop) && drop.label === label && drop.problem?.passing,
    );
    sitting.drops = sitting.drops.filter((drop) => drop !== lost);
    const known = lost && { key: lost.key, fields: lost.fields };
    const drop = addDrop({ task, signature, label, fields, problem, ...known });
    if (upload) uploads.set(drop, { answers: {}, ...upload });
    return drop;
  }

  makeWay();
  if (!files.some(isHeader)) return submit(add(labelOf(files), { route: "predict", files }));
  try {
    const { cubes, unused } = await sortCubes(files);
    if (unused.length) {
      const cause = t("These files belong to no cube.");
      const fix = t("Drop spectra by themselves, and a cube's data with its header.");
      add(labelOf(unused), null, new Problem({ cause, fix }));
    }
    const answers = {};
    const drops = cubes.map((cube) =>
      add(cube.name, { route: "cubes", cube, files: [cube.data], count: cubes.length, answers }),
    );
    for (const drop of drops) await submit(drop);
  } catch (problem) {
    announce("answer", add(labelOf(files), null, problem));
  }
}

/** It takes nothing from the form: an example must not join a real lot. */
export function measureExample(task) {
  if (sitting.drops.some((drop) => drop.signature === task && isPending(drop))) return;
  makeWay();
  const drop = addDrop({ task, signature: task, label: t("The example"), fields: {} });
  uploads.set(drop, { route: "predict", files: [], answers: {} });
  submit(drop);
}

/** Sends the drop's other files. The drop itself is left as the refusal of `bad`. */
export function measureWithout(drop, bad) {
  const upload = uploads.get(drop);
  const files = upload.files.filter((file) => file !== bad);
  uploads.delete(drop);
  drop.label = bad.name;
  const rest = addDrop({ task: drop.task, label: labelOf(files), fields: drop.fields });
  uploads.set(rest, { ...upload, files });
  submit(rest);
}

/** Settles the question that the drop was refused with, and sends it again. */
export function answer(drop, field, choice) {
  const {
    code,
    parameters: { given, own },
  } = drop.problem;
  const { answers } = uploads.get(drop);
  answers[field] = choice;
  if (field === "instrument_id") remember(pairName(given, own), choice);
  // Cubes that were dropped together share their answers.
  for (const each of sitting.drops)
    if (uploads.get(each)?.answers === answers && each.problem?.code === code) submit(each);
}

// Each file of an instrument bears its serial number, which need be asked about only once.
const pairName = (...names) => `instruments.${JSON.stringify(names)}`;

export async function submit(drop) {
  const upload = uploads.get(drop);
  upload.bar = progress(t("Measuring {label}…", drop));
  drop.problem = null;
  announce("sending", drop);
  changed();
  try {
    const reply = await request(drop, upload);
    const results = reply.results ?? [reply];
    setResults(drop, results);
    drop.notes = reply.notes?.slice(0, MOST_ROWS);
    const listed = new Set(drop.rows.map(({ id }) => id));
    for (const result of results.filter(({ id }) => listed.has(id)))
      replies.set(result.id, { ...result, model: reply.model });
    uploads.delete(drop);
    delete drop.signature;
  } catch (problem) {
    drop.problem = problem;
    const { given, own } = problem.parameters ?? {};
    const known = problem.field === "instrument_id" && recall(pairName(given, own));
    if (known && !upload.answers.instrument_id) return answer(drop, "instrument_id", known);
  }
  // A late answer joins what is on show, so that it cannot go unseen.
  sitting.shown = [...new Set([...sitting.shown, drop.id])];
  sitting.chosen = null;
  changed();
  announce("answer", drop);
}

async function request({ task, key, fields }, upload) {
  const { route, files, cube, answers, bar } = upload;
  const query = { ...fields };
  if (answers.sample_id === "file") query.sample_id = "";
  let body;
  if (cube) {
    checkCube(upload, query.sample_id);
    query.sample_id ||= cube.name;
    body = cubeParts(cube);
  } else if (files.length) {
    query.on_conflict = "refuse";
    for (const [field, choice] of Object.entries(answers)) query[`on_conflict.${field}`] = choice;
    body = fileParts(files);
  } else body = await get(taskPath(task, "/example"), {}, { patience: PATIENCE_S.predict });

  const megabytes = files.reduce((sum, { size }) => sum + size, 0) / 1e6;
  return send("POST", taskPath(task, `/${route}`), {
    body,
    query,
    headers: { "Idempotency-Key": key },
    patience: Math.round(PATIENCE_S[route] + PATIENCE_S.eachMegabyte * megabytes),
    onprogress: bar.show,
  });
}

/** The questions that the service cannot ask, as it sees one cube at a time. */
function checkCube({ cube, count, answers }, given) {
  if (given && count > 1 && !answers.sample_id)
    throw new Problem({ code: "one_name_for_several", parameters: { given, count } });
  if (cube.white && !cube.dark && !answers.dark) throw new Problem({ code: "no_dark_frame" });
}
