// Which task a page is about. The last choice is remembered on this device.

import { get, taskPath } from "../api.js";
import { t } from "../language.js";
import { isSimulated } from "./badges.js";
import { filterMenu, orAll } from "./forms.js";

const RESETS = { target: null, instrument_id: null, version: null, product: null };

const options = (tasks) =>
  tasks.map((each) => [each.task, isSimulated(each) ? t("{task} (simulated)", each) : each.task]);

/** The serving model of the task that is asked for, and the menu that picks another. */
export async function chooseTask(asked) {
  const { tasks, broken } = await get("tasks");
  if (!tasks.length) asked ||= broken[0].task;
  const find = (name) => tasks.find((each) => each.task === name);
  // A task that is not listed is asked for by name, so that the service says what is wrong.
  const model = asked
    ? (find(asked) ?? (await get(taskPath(asked))))
    : (find(localStorage.getItem("task")) ?? tasks.find((each) => !isSimulated(each)) ?? tasks[0]);
  localStorage.setItem("task", model.task);
  return { model, picker: filterMenu(t("Task"), "task", options(tasks), model.task, RESETS) };
}

/** For lists that may span tasks. History can name a task that no longer serves. */
export function taskChoices(tasks, asked) {
  const gone = asked && !tasks.some((each) => each.task === asked);
  return orAll([...options(tasks), ...(gone ? [[asked, asked]] : [])]);
}

export const taskFilter = (tasks, asked) =>
  filterMenu(t("Task"), "task", taskChoices(tasks, asked), asked);

/** Names for pickers to offer. A picker works without them, so this never fails. */
export const knownNames = (task) =>
  get("/console/names", { task }).catch(() => ({
    instruments: [],
    lots: [],
    products: [],
    streams: [],
  }));

export const materialsOf = ({ targets }) =>
  targets.flatMap((target) => target.materials ?? []).map((material) => material.name);

export const targetsOf = (model) => [...(model.targets ?? []), ...(model.calculated ?? [])];
