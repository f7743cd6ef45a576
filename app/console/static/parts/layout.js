// The frames that pages are made of.

import { html } from "../dom.js";
import { localTime, NONE } from "../format.js";
import { t } from "../language.js";
import { here, lastAddresses, pageAddress } from "../navigation.js";
import { may } from "../session.js";
import { PAGES } from "../sitemap.js";

const { a, dd, details, div, dl, dt, h1, h2, header, nav, p, section, span, summary, time } = html;

export const link = (page, query, ...content) => a({ href: pageAddress(page, query) }, content);
export const buttonLink = (href, ...content) => a({ class: "button", href }, content);
export const actions = (...content) => div({ class: "actions" }, content);
export const columns = (...content) => div({ class: "columns" }, content);
export const hint = (...content) => p({ class: "hint" }, content);
export const folded = (title, ...content) => details(summary(title), content);
export const when = (moment) =>
  moment
    ? time(
        { datetime: moment },
        localTime(moment)
          .split(/( )/)
          .map((part) => (part === " " ? part : span(part))),
      )
    : NONE;

export const recordLink = (id, sample) => link("record", { id }, sample || t("Unnamed sample"));

export const heading = (title, ...controls) =>
  header({ class: "heading" }, h1(title), actions(controls));

/** The heading of a page that has siblings, under their tabs. These keep to the same task. */
export function tabbedHeading(page, ...controls) {
  const { section, tab } = PAGES.get(page);
  const { task } = here().query;
  const links = [...PAGES.values()]
    .filter((each) => each.section === section && each.tab && may(each.needs))
    .map(({ name, tab }) =>
      a({ href: pageAddress(name, { task }), "aria-current": name === page && "page" }, tab),
    );
  return [
    links.length > 1 && nav({ class: "tabs", "aria-label": t("Pages of this section") }, links),
    heading(tab, controls),
  ];
}

/** The way up. Without a query, it leads to that page as it was left. */
export function crumb(words, page, query) {
  const href = (!query && lastAddresses.get(page)) || pageAddress(page, query);
  return p({ class: "crumb" }, a({ href }, `← ${words}`));
}

/** `title` is text, or [text, ...what goes opposite it]. */
export function card(title, ...content) {
  const [words, ...aside] = [title].flat();
  return section({ class: "card" }, words && header(h2(words), actions(aside)), content);
}

const pairs = (kind) => (rows) =>
  dl(
    { class: kind },
    rows
      .filter(Boolean)
      .map(([name, ...value]) => div(dt(name), dd(value[0] == null ? NONE : value))),
  );

/** Rows of [name, ...value], as a list or as large figures. A false row is left out. */
export const facts = pairs("facts");
export const figures = pairs("figures");
