// Starts the console: the pages for a known caller, and sign-in for anyone else.

import { html } from "./dom.js";
import { t } from "./language.js";
import { noteAtSignIn, signInPage } from "./pages/sign-in.js";
import { drawMasthead } from "./parts/masthead.js";
import { problemNotice } from "./parts/notices.js";
import { leave, route, show } from "./router.js";
import { loadSession, session, signIn } from "./session.js";
import { loadAllPages } from "./sitemap.js";

function askForKey() {
  const wasSignedIn = session.may.length > 0;
  Object.assign(session, { may: [], has_key: false });
  removeEventListener("hashchange", route);
  leave();
  document.querySelector("dialog")?.close();
  drawMasthead();
  show("sign-in", signInPage(wasSignedIn));
}

addEventListener("signedout", askForKey, { once: true });

const linkedKey = () => /^#key=([\w-]+)$/.exec(location.hash)?.[1];

// A link that is pasted into the open console changes only the hash.
addEventListener("hashchange", () => linkedKey() && location.reload());

try {
  // The link that the service prints at its start. The key must not stay in the browser's history.
  const linkKey = linkedKey();
  if (linkKey) {
    history.replaceState(null, "", "/");
    await signIn(linkKey).catch((error) => noteAtSignIn(problemNotice(error)));
  }
  await loadSession();
  addEventListener("hashchange", route);
  await route();
  setTimeout(loadAllPages, 1000);
} catch (error) {
  if (error.status !== 401) {
    drawMasthead();
    const notice = problemNotice(error, () => location.reload());
    show("failure", [html.h1(t("This page cannot be shown")), notice]);
  }
}
