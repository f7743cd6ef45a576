// Who is using the console. The service enforces roles; the pages only hide what it would refuse.

import { get, send } from "./api.js";
import { forgetAll } from "./memory.js";

const PATH = "/console/session";

export const session = { may: [] };
export const may = (permission) => session.may.includes(permission);

export async function loadSession() {
  Object.assign(session, await get(PATH));
}

// Both reload the page, so that nothing of one person's stays in memory for the next.

export async function signIn(key) {
  await send("POST", PATH, { headers: { Authorization: `Bearer ${key}` } });
  location.reload();
}

export async function signOut() {
  await send("DELETE", PATH);
  forgetAll();
  location.replace("/");
}
