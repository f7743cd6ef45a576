// Calls to the service. Every failure is thrown as a Problem.

import { t } from "./language.js";

const PATIENCE_S = 60;

/** `code` and `parameters` are the service's, for a page that words a refusal in its own way. */
export class Problem extends Error {
  constructor({ cause, fix = "", status = 0, field = null, code = "", parameters = {} }) {
    super(cause);
    Object.assign(this, { fix, status, field, code, parameters });
  }

  /** Whether the same request may succeed if it is sent again. */
  get passing() {
    return this.code === "no_answer" || [408, 429].includes(this.status) || this.status >= 500;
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

/**
 * `body` is JSON, form data or a file. `onprogress(share)` follows its upload. The request is given
 * up after `patience` seconds without a sign of life, or when `signal` is aborted.
 */
export async function send(method, path, { body, query, headers = {}, ...waiting } = {}) {
  if (body instanceof FormData) await Promise.all([...body.values()].map(checkReadable));
  else if (body instanceof Blob) await checkReadable(body);
  else if (body) {
    body = JSON.stringify(body);
    headers = { "Content-Type": "application/json", ...headers };
  }
  const reply = await exchange(method, address(path, query), headers, body, waiting);
  const { status, responseText: text } = reply;
  if (status < 300) return text ? JSON.parse(text, bare) : null;

  if (status === 401) dispatchEvent(new Event("signedout"));
  throw new Problem(
    reply.getResponseHeader("Content-Type")?.includes("problem+json")
      ? JSON.parse(text)
      : { status, cause: proxyCause(status) },
  );
}

function proxyCause(status) {
  if (status === 413) return t("The upload is larger than the service's proxy allows.");
  return t("The answer was HTTP {status}.", { status });
}

/** A browser reports a file that it cannot read as a failure of the network. */
async function checkReadable(part) {
  if (!(part instanceof File)) return;
  try {
    const reader = part.stream().getReader();
    await reader.read();
    reader.cancel();
  } catch {
    throw new Problem({
      cause: t("{name} is a folder, or a file that has moved or changed since.", part),
      fix: t("Choose the files themselves, and send them again."),
      code: "unreadable_file",
    });
  }
}

// XMLHttpRequest, because fetch cannot follow an upload.
const exchange = (method, url, headers, body, { signal, patience = PATIENCE_S, onprogress }) =>
  new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const request = new XMLHttpRequest();
    let timer, cause;
    const stop = () => request.abort();
    function wait() {
      clearTimeout(timer);
      timer = setTimeout(() => {
        cause = t("The service did not answer within {patience} seconds.", { patience });
        stop();
      }, 1000 * patience);
    }
    request.onprogress = wait;
    request.upload.onprogress = ({ loaded, total }) => {
      wait();
      onprogress?.(total ? loaded / total : 1);
    };
    request.onloadend = () => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", stop);
      if (request.status) return resolve(request);
      if (signal?.aborted) return reject(signal.reason);
      cause ??= t("The service did not answer.");
      const fix = t(
        "Check that it is running and that this device is on its network, then try again.",
      );
      reject(new Problem({ cause, fix, code: "no_answer" }));
    };
    signal?.addEventListener("abort", stop);
    request.open(method, url);
    for (const [name, value] of Object.entries(headers)) request.setRequestHeader(name, value);
    wait();
    request.send(body);
  });

export const get = (path, query, more) => send("GET", path, { query, ...more });
export const post = (path, body, query) => send("POST", path, { body, query });

export function fileParts(files) {
  const parts = new FormData();
  for (const file of files) parts.append("file", file);
  return parts;
}
