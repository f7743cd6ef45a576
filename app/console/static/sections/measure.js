// The operator's page.

import { t } from "../language.js";

export const measure = {
  title: t("Measure"),
  pages: {
    measure: { file: "measure", draw: "measurePage", needs: "measure" },
  },
};
