// A person's decision on a lot, and its certificates.

import { address, post, taskPath } from "../api.js";
import { html } from "../dom.js";
import { localTime } from "../format.js";
import { language, t } from "../language.js";
import { redraw } from "../navigation.js";
import { badge } from "../parts/badges.js";
import { askForChange, openDialog } from "../parts/dialog.js";
import { action } from "../parts/forms.js";
import { actions, card, facts, hint, when } from "../parts/layout.js";
import { caution, toast } from "../parts/notices.js";
import { table } from "../parts/tables.js";
import { banner } from "../results/verdict.js";
import { VERDICTS } from "../terms.js";
import { DECISIONS, HELD, NO_VERDICT } from "./terms.js";

const UNDECIDED = [t("Not decided"), "plain", "dash"];
const CURRENT = [t("Current"), "info", "tick"];
const SUPERSEDED = [t("Superseded"), "plain", "barred"];

const isHeld = ({ verdict, sample_count }) =>
  ["fail", "review"].includes(verdict) && sample_count > 0;
const standing = (lot) =>
  lot.decision?.stands ? DECISIONS[lot.decision.decision] : isHeld(lot) ? HELD : UNDECIDED;

export function decisionBanner(lot, buttons) {
  const made = lot.decision && { ...lot.decision, at: localTime(lot.decision.at) };
  let meaning = t("Nobody has released or rejected this lot.");
  if (made?.stands) meaning = t("By {by} at {at}: {reason}", made);
  else if (made)
    meaning = t("The lot has changed, so the release by {by} at {at} has lapsed: {reason}", made);
  return banner(standing(lot), meaning, actions(buttons));
}

/** Posts about the lot as it is on the screen. If it has changed, the page is to show how. */
async function postAsShown({ task, lot, evidence, decision }, route, body) {
  const shown = { lot, evidence, decided_at: decision?.at ?? null };
  try {
    return await post(taskPath(task, route), { ...body, ...shown });
  } catch (error) {
    if (error.code === "lot_changed")
      document.querySelector("dialog[open]")?.addEventListener("close", redraw);
    throw error;
  }
}

const statement = (lot) =>
  facts([
    [t("Computed verdict"), badge(VERDICTS[lot.verdict] ?? NO_VERDICT)],
    [t("Decision"), badge(standing(lot))],
    [t("Samples"), lot.sample_count],
  ]);

export function decisionButtons(lot) {
  const decide = (decision, words, warning) =>
    !(lot.decision?.stands && lot.decision.decision === decision) &&
    action(words.confirm, () =>
      askForChange({
        ...words,
        content: [statement(lot), warning && caution(warning)],
        submit: (values) => postAsShown(lot, "/lots/decision", { ...values, decision }),
      }),
    );
  return [
    decide(
      "release",
      {
        title: t("Release the lot {lot}", lot),
        confirm: t("Release"),
        done: t("The lot is released."),
      },
      lot.verdict !== "pass" &&
        t("This lot has not passed. Its certificate will say so, beside your decision."),
    ),
    decide("reject", {
      title: t("Reject the lot {lot}", lot),
      confirm: t("Reject"),
      done: t("The lot is rejected."),
    }),
  ];
}

const certificateLink = ({ number }) =>
  html.a(
    { href: address(`certificates/${number}`, { language }), target: "_blank" },
    t("Certificate {number}", { number }),
  );

const CERTIFICATES = [
  [t("To print"), certificateLink],
  [t("State"), (each) => badge(each.superseded ? SUPERSEDED : CURRENT)],
  [
    t("Verdict"),
    ({ verdict, superseded }) => (superseded ? VERDICTS[verdict]?.[0] : badge(VERDICTS[verdict])),
  ],
  [t("Issued"), (each) => [when(each.issued_at), ` · ${each.issued_by}`]],
];

export function certificatesCard(lot) {
  const { certificates } = lot;
  const issue = () =>
    openDialog({
      title: t("Issue a certificate for the lot {lot}", lot),
      content: [
        statement(lot),
        hint(t("It takes the next number, and is stored as issued, with your name.")),
      ],
      confirm: t("Issue"),
      async submit() {
        toast(t("Certificate {number} is issued.", await postAsShown(lot, "/lots/certificate")));
        redraw();
      },
    });
  const hasCurrent = certificates.some((each) => !each.superseded);
  return card(
    [t("Certificates"), !hasCurrent && action(t("Issue a certificate"), issue, "primary")],
    certificates.length ? table(CERTIFICATES, certificates) : hint(t("None has been issued.")),
  );
}
