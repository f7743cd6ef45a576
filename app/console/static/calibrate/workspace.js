// A calibration as the service holds it. Every change is saved at once, and the page follows.

import { address, get, send } from "../api.js";
import { fill, html } from "../dom.js";

const READING_MS = 300;
const TRAINING_MS = 1000;
const IDLE_MS = 5000;

export const isUnfinished = (job) => ["waiting", "running", "storing"].includes(job?.state);

/** A part of the page that is drawn again, by `draw(value)`, only when `pick()` has changed. */
export function live(pick, draw) {
  const element = html.div({ class: "redrawn" });
  let shown;
  element.update = () => {
    const value = pick();
    const key = JSON.stringify(value) ?? "";
    if (key === shown) return;
    shown = key;
    const focused = element.contains(document.activeElement) && document.activeElement;
    fill(element, draw(value));
    const twin = focused?.name && element.querySelector(`[name="${CSS.escape(focused.name)}"]`);
    if (twin?.type === "text") twin.value = focused.value; // It was still being typed.
    twin?.focus?.({ preventScroll: true });
  };
  element.update();
  return element;
}

export class Workspace {
  state = null;
  preview = null;
  /** Uint16 [scans, points], for the preview's plots. */
  spectra = null;
  /** Why the page may be out of date. */
  trouble = null;
  /** Counts the times that the plan turned out to differ from what this page had made of it. */
  surprises = 0;
  #queue = Promise.resolve();
  #loaded = {};
  #timer;

  static async open(id, signal) {
    const work = Object.assign(new Workspace(), { signal });
    work.path = `calibrations/${encodeURIComponent(id)}`;
    await work.#accept(await get(work.path));
    return work;
  }

  /** A request whose reply is the new state. They go one at a time, so none overtakes another. */
  change(method, rest, options = () => ({})) {
    const sent = this.#queue.then(async () =>
      this.#accept(await send(method, this.path + rest, options()), rest === "/plan"),
    );
    this.#queue = sent.catch(() => {});
    return sent;
  }

  /** `changes(plan)` gives the fields that differ from the plan as it is by then. */
  changePlan(changes) {
    return this.change("PUT", "/plan", () => {
      const { plan, version } = this.state;
      return { body: { plan: { ...plan, ...changes(plan) }, based_on: version } };
    });
  }

  refresh() {
    return this.change("GET", "").catch((error) => {
      this.trouble = error;
      this.#show();
    });
  }

  async #accept(state, ownPlan = false) {
    if (!ownPlan && state.version !== this.state?.version) this.surprises++;
    Object.assign(this, { state, trouble: null });
    try {
      if (state.preview !== this.#loaded.preview) await this.#loadPreview(state);
    } finally {
      this.#show();
    }
  }

  async #loadPreview(state) {
    const known = state.spectra === this.#loaded.spectra;
    const [preview, spectra] = await Promise.all([
      state.preview && get(`${this.path}/preview`),
      !state.preview || known ? this.spectra : this.#fetchSpectra(),
    ]);
    const plots = preview?.plots;
    // A newer preview may have arrived between the two requests. The next look will fetch it.
    if (plots && spectra?.length !== plots.names.length * plots.axis.length) return;
    Object.assign(this, { preview, spectra, previewId: state.preview });
    this.#loaded = state;
  }

  async #fetchSpectra() {
    const reply = await fetch(address(`${this.path}/spectra`)).catch(() => null);
    return reply?.ok ? new Uint16Array(await reply.arrayBuffer()) : null;
  }

  #show() {
    clearTimeout(this.#timer);
    if (this.signal.aborted) return;
    for (const part of document.querySelectorAll(".redrawn")) if (part.isConnected) part.update();
    const { reading, trainings, has_trainer } = this.state;
    let wait = IDLE_MS;
    if (has_trainer && isUnfinished(trainings[0])) wait = TRAINING_MS;
    if (has_trainer && isUnfinished(reading) && !this.trouble) wait = READING_MS;
    this.#timer = setTimeout(() => this.signal.aborted || this.refresh(), wait);
  }
}
