// Whether results can still be trusted.

import { t } from "../language.js";

export const quality = {
  title: t("Quality"),
  pages: {
    quality: { file: "agreement", draw: "agreementPage", tab: t("Against the lab") },
    alarms: { file: "alarms", draw: "alarmsPage", tab: t("Alarms") },
    alarm: { file: "alarm", draw: "alarmPage" },
    "check-samples": { file: "check-samples", draw: "checkSamplesPage", tab: t("Check samples") },
    drift: { file: "drift", draw: "driftPage", tab: t("Drift") },
    corrections: { file: "corrections", draw: "correctionsPage", tab: t("Corrections") },
    advice: { file: "corrections", draw: "advicePage" },
  },
};
