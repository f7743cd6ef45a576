// Saves history as a file.

import { address, get } from "../api.js";
import { html } from "../dom.js";
import { t } from "../language.js";
import { tell } from "../parts/dialog.js";
import { problemNotice } from "../parts/notices.js";

/** Whether the download began. The browser makes it, as it may be larger than memory. */
export async function exportRecords(filters, format = "csv") {
  let trouble;
  try {
    const { items } = await get("predictions", { ...filters, limit: 1 });
    if (!items.length) trouble = html.p(t("No result matches."));
  } catch (error) {
    trouble = problemNotice(error);
  }
  if (trouble) tell(t("Nothing was exported"), trouble);
  else html.a({ href: address("export", { ...filters, format }), download: "" }).click();
  return !trouble;
}
