// Draws the page that the address names.

import { Problem } from "./api.js";
import { fill, html } from "./dom.js";
import { t } from "./language.js";
import { here, lastAddresses } from "./navigation.js";
import { drawMasthead } from "./parts/masthead.js";
import { problemNotice } from "./parts/notices.js";
import { may } from "./session.js";
import { PAGES } from "./sitemap.js";

const main = document.querySelector("main");
let visit = new AbortController();
let shown = null;

const firstPage = () =>
  ["measure", "today", "history"].find((name) => PAGES.has(name) && may(PAGES.get(name).needs));

/** A page is `async (query, signal) => content`. The signal says that it has been left. */
export async function route() {
  const { signal } = leave();
  const { page: asked, query } = here();
  const name = asked || firstPage();
  const page = PAGES.get(name);
  main.setAttribute("aria-busy", "true");
  let content;
  try {
    if (!page) throw new Problem({ status: 404, cause: t("There is no such page.") });
    if (!may(page.needs))
      throw new Problem({ status: 403, cause: t("Your role may not open this page.") });
    content = await (await page.load())(query, signal);
  } catch (error) {
    content = [
      html.h1(t("This page cannot be shown")),
      problemNotice(error, () => location.reload()),
    ];
  }
  if (signal.aborted) return;
  lastAddresses.set(name, location.hash || "#/");
  if (name !== shown) drawMasthead(page?.section);
  show(name, content);
}

/** Stops the current page's work, and any page that is still loading. */
export function leave() {
  visit.abort();
  document.querySelector("dialog:has(form)")?.close();
  return (visit = new AbortController());
}

/** Focus stays on a filter that redrew its page, and otherwise moves to the heading. */
export function show(name, content) {
  const control = name === shown && document.activeElement.getAttribute("name");
  fill(main, content).setAttribute("aria-busy", "false");
  const heading = main.querySelector("h1");
  document.title = `${heading.textContent} · Overtone`;
  heading.tabIndex = -1;
  const kept = control && main.querySelector(`[name="${CSS.escape(control)}"]`);
  if (!kept) scrollTo(0, 0);
  (kept || main.querySelector("[data-focus]") || heading).focus({ preventScroll: true });
  shown = name;
}
