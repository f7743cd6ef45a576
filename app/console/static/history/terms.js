// The states of lab values, lots and streams, each as [words, tone, icon].

import { t } from "../language.js";

export const LAB_STATES = {
  matched: [t("Matched"), "good", "tick"],
  unmatched: [t("Waiting for a scan"), "plain", "dash"],
  ambiguous: [t("Ambiguous"), "doubt", "query"],
  held: [t("To be confirmed"), "doubt", "warning"],
  repeat: [t("Repeat"), "plain", "dash"],
  withdrawn: [t("Withdrawn"), "plain", "barred"],
};

/** The states of a lab value that only a person can end. */
export const NEED_A_PERSON = ["ambiguous", "held"];

export const NO_VERDICT = [t("No verdict"), "info", "dash"];
export const HELD = [t("Held"), "doubt", "warning"];

export const DECISIONS = {
  release: [t("Released"), "good", "tick"],
  reject: [t("Lot rejected"), "bad", "barred"],
};

export const LIVE_QUALITIES = {
  good: [t("Good signal"), "plain", "wave"],
  uncertain: [t("Uncertain"), "doubt", "warning"],
  bad: [t("Bad signal"), "bad", "barred"],
  stale: [t("Stale"), "bad", "dash"],
  lost: [t("No contact"), "bad", "warning"],
};
