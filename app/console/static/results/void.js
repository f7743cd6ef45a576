// Voiding a scan that was a mistake.

import { post } from "../api.js";
import { t } from "../language.js";
import { askForChange } from "../parts/dialog.js";
import { hint } from "../parts/layout.js";
import { may, session } from "../session.js";

export const mayVoid = (record) =>
  !record.void && (may("administer") || (may("measure") && record.caller === session.name));

const voidOne = (record, values) =>
  post(`predictions/${encodeURIComponent(record.id)}/void`, values);

/** `then(record)` gets the record with its mark. Without it, the page is drawn again. */
export const askToVoid = (record, then) =>
  askForChange({
    title: t("Void the scan {name}", { name: record.sample_id || t("Unnamed sample") }),
    content: hint(
      t("It stays in history, marked, and leaves its sample, lot and charts. This is final."),
    ),
    confirm: t("Void the scan"),
    done: t("The scan is void."),
    submit: (values) => voidOne(record, values),
    then,
  });

export const askToVoidAll = (records, then) =>
  askForChange({
    title: t("Void {length} scans", records),
    content: hint(
      t("They stay in history, marked, and leave their samples, lots and charts. This is final."),
    ),
    confirm: t("Void the scans"),
    done: t("The scans are void."),
    async submit(values) {
      for (const record of records)
        await voidOne(record, values).catch((problem) => {
          if (problem.code !== "already_void") throw problem; // By a try that was cut short.
        });
    },
    then,
  });
