// The address after the # names the page, and holds its filters: #/history?task=corn

import { address } from "./api.js";

export const pageAddress = (page, query) => address(`#/${page}`, query);

export function here() {
  const [, page = "", query = ""] = /^#\/([^?]*)\??(.*)/s.exec(location.hash) ?? [];
  return { page, query: Object.fromEntries(new URLSearchParams(query)) };
}

/** This page with other filters, from its start. */
export function withFilters(changes) {
  const { page, query } = here();
  return pageAddress(page, { ...query, cursor: null, ...changes });
}

export function go(target) {
  if (target === location.hash) redraw();
  else location.hash = target;
}

export const redraw = () => dispatchEvent(new Event("hashchange"));

/** Each page's address when it was last shown, so that a link back to it keeps its filters. */
export const lastAddresses = new Map();
