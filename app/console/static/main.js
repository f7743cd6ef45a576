// Starts the console: the pages for a known caller, and sign-in for anyone else.

import { html } from "./dom.js";
import { t } from "./language.js";
import { signInPage } from "./pages/sign-in.js";
import { drawMasthead } from "./parts/masthead.js";
import { problemNotice } from "./parts/notices.js";
import { leave, route, show } from "./router.js";
import { loadSession, session } from "./session.js";

function askForKey() {
  const wasSignedIn = session.may.length > 0;
  Object.assign(session, { may: [], has_key: false });
  removeEventListener("hashchange", route);
  leave();
  drawMasthead();
  show("sign-in", signInPage(wasSignedIn));
}

addEventListener("signedout", askForKey, { once: true });
// A file dropped beside its target would otherwise replace the page.
for (const name of ["dragover", "drop"]) addEventListener(name, (event) => event.preventDefault());

try {
  await loadSession();
  addEventListener("hashchange", route);
  route();
} catch (error) {
  if (error.status !== 401) {
    drawMasthead();
    const notice = problemNotice(error, () => location.reload());
    show("failure", [html.h1(t("This page cannot be shown")), notice]);
  }
}
