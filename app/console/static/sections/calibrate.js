// From a lab's files to a model.

import { t } from "../language.js";

export const calibrate = {
  title: t("Calibrate"),
  pages: {
    calibrate: { file: "calibrations", draw: "calibrationsPage", needs: "administer" },
    calibration: { file: "calibration", draw: "calibrationPage", needs: "administer" },
  },
};
