// The API's codes in people's words. A state is [words, tone, icon].

import { t } from "./language.js";

export const VERDICTS = {
  pass: [t("Pass"), "good", "tick"],
  fail: [t("Fail"), "bad", "cross"],
  review: [t("Review"), "doubt", "query"],
};

export const STATUSES = {
  ok: [t("OK"), "plain", "tick"],
  suspect: [t("Suspect"), "doubt", "warning"],
  rejected: [t("Rejected"), "bad", "barred"],
};

export const VOID = [t("Void"), "plain", "barred"];

export const FINDINGS = {
  adulterated: [t("Adulterated"), "bad", "cross"],
  not_detected: [t("No adulterant detected"), "good", "tick"],
  inconclusive: [t("Inconclusive"), "doubt", "query"],
};

export const CHART_STATES = {
  no_data: [t("Too little data"), "plain", "dash"],
  in_control: [t("In control"), "good", "tick"],
  warning: [t("Warning"), "doubt", "warning"],
  action: [t("Action needed"), "bad", "cross"],
};

export const LAB_STATES = {
  matched: [t("Matched"), "good", "tick"],
  unmatched: [t("Waiting for a scan"), "plain", "dash"],
  ambiguous: [t("Ambiguous"), "doubt", "query"],
  repeat: [t("Repeat"), "plain", "dash"],
  withdrawn: [t("Withdrawn"), "plain", "barred"],
};

export const RULES = {
  beyond_action_limit: t("Beyond the action limit"),
  two_of_three_beyond_warning: t("Two of three beyond a warning limit"),
  nine_on_one_side: t("Nine in a row on one side"),
  rejected: t("The scan was rejected"),
};

export const CHECKS = {
  mahalanobis: t("Mahalanobis distance"),
  residual: t("Spectral residual"),
  peak: t("Peak residual"),
  shift: t("Wavelength shift"),
  scale: t("Band strength"),
  baseline: t("Baseline"),
  saturation: t("Saturation"),
  influence: t("Influence on the result"),
  range: t("Calibrated range"),
  covariate: t("Covariate range"),
  noise: t("Noise"),
};

export const QUANTITIES = {
  absorbance: t("Absorbance"),
  reflectance: t("Reflectance"),
  transmittance: t("Transmittance"),
  reflectance_percent: t("Reflectance (%)"),
  transmittance_percent: t("Transmittance (%)"),
  kubelka_munk: t("Kubelka-Munk"),
  counts: t("Counts"),
  unspecified: t("Unspecified signal"),
};

export const FIELD_NAMES = {
  sample_id: t("Sample"),
  lot: t("Lot"),
  product: t("Product"),
  claimed: t("Claimed material"),
  instrument_id: t("Instrument"),
};

export const ROLES = {
  instrument: t("instrument"),
  viewer: t("viewer"),
  lab: t("lab"),
  admin: t("admin"),
};

export const CARRIED = {
  kept: t("keeps its correction"),
  refitted: t("has its correction refitted"),
  dropped: t("loses its correction"),
  needs_none: t("needs no correction"),
  unknown: t("is suspect until it is corrected"),
};

export const ACTIONS = {
  "model.promote": t("Model promoted"),
  "model.rollback": t("Model rolled back"),
  "specification.set": t("Specification set"),
  "specification.withdraw": t("Specification withdrawn"),
  "correction.set": t("Correction set"),
  "correction.withdraw": t("Correction withdrawn"),
  "monitoring.set": t("Monitoring set"),
  "lab_value.enter": t("Lab values entered"),
  "lab_value.settle": t("Lab value settled"),
  "lab_value.amend": t("Lab value amended"),
  "lab_value.withdraw": t("Lab value withdrawn"),
  "key.create": t("Key created"),
  "key.revoke": t("Key revoked"),
  "webhook.set": t("Webhook set"),
  "webhook.withdraw": t("Webhook withdrawn"),
  "history.archive": t("History archived"),
};

/** A code that is newer than this table stands for itself. */
export const term = (terms, code) => (Object.hasOwn(terms, code) ? terms[code] : code);

/** [code, words] for a menu. */
export const choices = (terms) =>
  Object.entries(terms).map(([code, each]) => [code, Array.isArray(each) ? each[0] : each]);
