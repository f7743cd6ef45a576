// Models, their settings, and who may use them.

import { t } from "../language.js";

export const models = {
  title: t("Models"),
  pages: {
    models: { file: "models", draw: "modelsPage", tab: t("Models"), needs: "see_models" },
    model: { file: "model", draw: "modelPage", needs: "see_models" },
    comparison: { file: "comparison", draw: "comparisonPage" },
    audit: { file: "audit", draw: "auditPage", tab: t("Audit trail") },
    keys: { file: "keys", draw: "keysPage", tab: t("Keys"), needs: "administer" },
    webhooks: { file: "webhooks", draw: "webhooksPage", tab: t("Webhooks"), needs: "administer" },
  },
};
