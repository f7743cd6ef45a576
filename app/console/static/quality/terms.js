// The codes of quality control in people's words. A state is [words, tone, icon].

import { t } from "../language.js";
import { term } from "../terms.js";

export const CHART_STATES = {
  no_data: [t("Too little data"), "plain", "dash"],
  in_control: [t("In control"), "good", "tick"],
  no_baseline: [t("No baseline yet"), "doubt", "query"],
  warning: [t("Warning"), "doubt", "warning"],
  action: [t("Action needed"), "bad", "cross"],
};

export const ALARM_STATES = {
  open: [t("Still open"), "bad", "warning"],
  closed: [t("Closed"), "plain", "tick"],
  retracted: [t("Retracted"), "plain", "barred"],
};

export const CLOSED_WITH = {
  decision: t("An admin's decision"),
  correction: t("A correction"),
  lab_values: t("Lab values that agree"),
};

export const INSTRUMENT_STATES = {
  as_is: [t("Taken as it is"), "info", "tick"],
  corrected: [t("Corrected"), "info", "wave"],
  retired: [t("Retired"), "plain", "barred"],
  undecided: [t("No decision"), "plain", "dash"],
};

const RULES = {
  beyond_action_limit: t("Beyond the action limit"),
  two_of_three_beyond_warning: t("Two of three beyond a warning limit"),
  nine_on_one_side: t("Nine in a row on one side"),
  rejected: t("The scan was rejected"),
  spectral_drift: t("The spectra have drifted"),
};

export const rulesText = (rules) => rules.map((rule) => term(RULES, rule)).join(" · ");

export const stateWords = (states, code) => (Object.hasOwn(states, code) ? states[code][0] : code);

/** For sorting: the chart that needs a person most comes first. */
export const worstFirst = (a, b) =>
  Object.keys(CHART_STATES).indexOf(b.state) - Object.keys(CHART_STATES).indexOf(a.state);
