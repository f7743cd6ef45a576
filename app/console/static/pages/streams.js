// What each of a task's streams reads now.

import { get, send, taskPath } from "../api.js";
import { fill, html } from "../dom.js";
import { LIVE_PACE, liveValue, outOfContact } from "../history/live-value.js";
import { keepFresh } from "../history/refreshing.js";
import { settingsCard } from "../history/stream-settings.js";
import { t } from "../language.js";
import { modelWarning } from "../parts/badges.js";
import { card, link, tabbedHeading } from "../parts/layout.js";
import { empty } from "../parts/notices.js";
import { chooseTask } from "../parts/tasks.js";

export async function streamsPage({ task: asked }, signal) {
  const { model, picker } = await chooseTask(asked);
  const { task } = model;
  const read = (options) => send("GET", taskPath(task, "/streams"), options);
  const [first, settings] = await Promise.all([read(), get(taskPath(task, "/streams/settings"))]);
  const tiles = html.div({ class: "columns tiles" });
  const nothing = empty(
    t("This task has no streams."),
    t("Scans that name a stream, as an in-line probe's do, are averaged and shown here."),
  );
  // A tile is made once and keeps its place, so that only its values ever change.
  const places = new Map();
  let latest;

  function show({ items }) {
    for (const live of items) {
      const { stream } = live;
      if (!places.has(stream)) {
        places.set(stream, html.div({ class: "stack live-value" }));
        tiles.append(card(link("stream", { task, stream }, stream), places.get(stream)));
      }
      fill(places.get(stream), liveValue(live));
    }
    for (const [stream, place] of places) {
      if (items.some((live) => live.stream === stream)) continue;
      place.parentElement.remove();
      places.delete(stream);
    }
    if (items.length) nothing.remove();
    latest = items;
  }

  show(first);
  const lost = () => show({ items: latest.map(outOfContact) });
  return [
    tabbedHeading("streams", picker),
    modelWarning(model),
    keepFresh({ read, show, signal, lost, ...LIVE_PACE }),
    latest.length === 0 && nothing,
    tiles,
    settingsCard(settings, () => [...places.keys()]),
  ];
}
