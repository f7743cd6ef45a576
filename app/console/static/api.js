// Calls to the service. Every failure is thrown as a Problem.

import { t } from "./language.js";

export class Problem extends Error {
  constructor({ cause, fix = "", status = 0, field = null }) {
    super(cause);
    Object.assign(this, { fix, status, field });
  }
}

/** A path with those of `query` that have a value. One without a leading slash is the API's. */
export function address(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== "");
  const root = /^[/#]/.test(path) ? "" : "/api/v1/";
  return `${root}${path}${given.length ? "?" : ""}${new URLSearchParams(given)}`;
}

export const taskPath = (task, rest = "") => `tasks/${encodeURIComponent(task)}${rest}`;

// Users name targets and instruments, and "constructor" must not find an inherited property.
const bare = (_, value) =>
  value && typeof value === "object" && !Array.isArray(value)
    ? Object.setPrototypeOf(value, null)
    : value;

export async function send(method, path, { body, query, headers = {} } = {}) {
  if (body && !(body instanceof FormData)) {
    body = JSON.stringify(body);
    headers = { "Content-Type": "application/json", ...headers };
  }
  let reply, text;
  try {
    reply = await fetch(address(path, query), { method, body, headers });
    text = await reply.text();
  } catch {
    throw new Problem({
      cause: t("The service did not answer."),
      fix: t("Check that it is running and that this device is on its network, then try again."),
    });
  }
  if (reply.ok) return text ? JSON.parse(text, bare) : null;

  const problem = new Problem(
    reply.headers.get("Content-Type")?.includes("problem+json")
      ? JSON.parse(text)
      : { status: reply.status, cause: t("The answer was HTTP {status}.", reply) },
  );
  if (reply.status === 401) dispatchEvent(new Event("signedout"));
  throw problem;
}

export const get = (path, query) => send("GET", path, { query });
export const post = (path, body, query) => send("POST", path, { body, query });

export function fileParts(files) {
  const parts = new FormData();
  for (const file of files) parts.append("file", file);
  return parts;
}
