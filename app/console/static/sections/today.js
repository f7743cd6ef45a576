// What needs a person now.

import { t } from "../language.js";

export const today = {
  title: t("Today"),
  pages: {
    today: { file: "today", draw: "todayPage" },
  },
};
