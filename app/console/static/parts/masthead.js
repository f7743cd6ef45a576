// The bar at the top: the sections that this role may open, the language, and who is signed in.

import { fill, html } from "../dom.js";
import { language, switchLanguage, t } from "../language.js";
import { pageAddress } from "../navigation.js";
import { may, session, signOut } from "../session.js";
import { PAGES } from "../sitemap.js";
import { ROLES, term } from "../terms.js";
import { icon } from "./icons.js";
import { problemNotice } from "./notices.js";

const { a, button, div, nav, span } = html;

export function drawMasthead(current) {
  const links = [...PAGES.values()]
    .filter(({ title, needs }) => title && may(needs))
    .map(({ name, title }) =>
      a({ href: pageAddress(name), "aria-current": name === current && "page" }, title),
    );
  const [other, name] = language === "zh" ? ["en", "English"] : ["zh-Hans", "中文"];
  const leave = () =>
    signOut().catch((error) => document.querySelector("main").prepend(problemNotice(error)));
  fill(
    document.querySelector(".masthead"),
    span({ class: "brand" }, icon("wave"), "Overtone"),
    nav({ "aria-label": t("Sections") }, links),
    div(
      { class: "account" },
      session.has_key && span({ class: "who" }, `${session.name} · ${term(ROLES, session.role)}`),
      links.length > 0 && a({ class: "wide-only", href: "/docs", target: "_blank" }, "API"),
      button({ lang: other, onclick: switchLanguage }, name),
      session.has_key && button({ onclick: leave }, t("Sign out")),
    ),
  );
}
