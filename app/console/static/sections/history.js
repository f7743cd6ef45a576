// What was measured, and what the lab found.

import { t } from "../language.js";

export const history = {
  title: t("History"),
  pages: {
    history: { file: "history", draw: "historyPage", tab: t("Results") },
    record: { file: "record", draw: "recordPage" },
    lots: { file: "lots", draw: "lotsPage", tab: t("Lots") },
    lot: { file: "lot", draw: "lotPage" },
    streams: { file: "streams", draw: "streamsPage", tab: t("Streams") },
    stream: { file: "stream", draw: "streamPage" },
    "lab-values": { file: "lab-values", draw: "labValuesPage", tab: t("Lab values") },
    "lab-value": { file: "lab-value", draw: "labValuePage" },
    refusals: { file: "refusals", draw: "refusalsPage", tab: t("Refused requests") },
  },
};
