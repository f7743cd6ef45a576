// What a change did, from the lines that describe a thing before and after it.

import { NONE } from "../format.js";
import { said, t } from "../language.js";
import { table } from "../parts/tables.js";

const SERVICE = "overtone";

/** A person's reason stays as it was typed. Only the service's own are translated. */
export const reasonText = (actor, reason) =>
  actor === SERVICE || reason === "Sent by the lab." ? said(reason) : reason;

/** Rows of [name, from, to], for two lists of [name, text]. A side that lacks it is undefined. */
export function sideBySide(before, after) {
  const [from, to] = [new Map(before), new Map(after)];
  return [...new Set([...from.keys(), ...to.keys()])].map((name) => [
    name,
    from.get(name),
    to.get(name),
  ]);
}

export const differences = (before, after) =>
  sideBySide(before, after).filter(([, from, to]) => from !== to);

export const differencesTable = (rows) =>
  table(
    [
      [t("Item"), ([name]) => name],
      [t("Before"), ([, from]) => from ?? NONE],
      [t("After"), ([, , to]) => to ?? NONE],
    ],
    rows,
  );
