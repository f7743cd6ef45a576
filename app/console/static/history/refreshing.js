// Keeps part of a page up to date, and says so when it cannot.

import { fill, html } from "../dom.js";
import { t } from "../language.js";
import { recall, remember } from "../memory.js";
import { tick } from "../parts/forms.js";
import { problemNotice } from "../parts/notices.js";

// A slow read is repeated less often, so that an open page never loads the service.
const REST_PER_READ = 20;
const LONGEST_REST_MS = 20_000;
const PATIENCE_SECONDS = 10;
const TOUCH_MS = 3000;

/**
 * Calls `show(await read(options))` every `everyMs` until `signal` aborts, and returns the place
 * for its failures. `options` are for `send`. `lost()` says that what is on show has become old.
 */
export function keepFresh({ read, show, signal, everyMs, mostMs = LONGEST_REST_MS, when, lost }) {
  const trouble = html.div({ class: "refusal" });
  let timer = setTimeout(refresh, everyMs);

  async function refresh() {
    timer = null;
    if (signal.aborted) return;
    const started = performance.now();
    if (document.hidden) lost?.();
    else if (when?.() ?? true) {
      try {
        show(await read({ signal, patience: PATIENCE_SECONDS }));
        fill(trouble);
      } catch (error) {
        if (signal.aborted) return;
        lost?.();
        if (!trouble.hasChildNodes()) fill(trouble, problemNotice(error));
      }
    }
    const rest = Math.min(REST_PER_READ * (performance.now() - started), mostMs);
    timer = setTimeout(refresh, Math.max(everyMs, rest));
  }

  // A hidden tab's timers may stop altogether.
  function onVisibilityChange() {
    lost?.();
    if (timer == null) return;
    clearTimeout(timer);
    refresh();
  }
  document.addEventListener("visibilitychange", onVisibilityChange, { signal });
  return trouble;
}

/**
 * A test of whether someone is about to click in `area`, so that it must not move. A pointer that
 * rests there, or the keyboard's focus, counts for `restingMs`.
 */
export function inUse(area, restingMs = Infinity) {
  let [stirred, byTouch] = [performance.now(), false];
  for (const name of ["pointermove", "pointerdown", "focusin"])
    area.addEventListener(name, ({ pointerType }) => {
      [stirred, byTouch] = [performance.now(), pointerType === "touch"];
    });
  return () => {
    const since = performance.now() - stirred;
    // A touch screen leaves :hover on whatever was last touched.
    if (byTouch) return since < TOUCH_MS;
    return area.matches(":hover, :has(:focus-visible)") && since < restingMs;
  };
}

/** The newest page of a list, which follows arrivals while `control` is ticked. */
export function liveList({ first, read, draw, signal, follows }) {
  const list = html.section({ class: "card" });
  const waiting = html.span({ class: "hint waiting", hidden: true }, t("Newer rows are waiting"));
  const control = tick(t("Live"), {
    name: "live",
    checked: recall("live", true),
    onchange({ target }) {
      remember("live", target.checked);
      waiting.hidden = true;
    },
  });
  const isInUse = inUse(list);
  const isLive = () => recall("live", true);
  let shown;

  function show(page) {
    const isSame = JSON.stringify(page) === JSON.stringify(shown);
    waiting.hidden = isSame || !isInUse();
    if (isSame || isInUse() || (shown && !isLive())) return;
    const known = new Set((shown ?? page).items.map((each) => each.id));
    fill(list, draw(page));
    list.querySelectorAll("tbody tr").forEach((row, at) => {
      row.classList.toggle("arrived", !known.has(page.items[at].id));
    });
    shown = page;
  }

  show(first);
  if (!follows) return { list };
  const trouble = keepFresh({ read, show, signal, everyMs: 1500, when: isLive });
  return { control: html.div({ class: "live" }, control, waiting), list: [trouble, list] };
}
