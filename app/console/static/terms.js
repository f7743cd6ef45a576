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

/** A code that is newer than this table stands for itself. */
export const term = (terms, code) => (Object.hasOwn(terms, code) ? terms[code] : code);

/** [code, words] for a menu. */
export const choices = (terms) =>
  Object.entries(terms).map(([code, each]) => [code, Array.isArray(each) ? each[0] : each]);
