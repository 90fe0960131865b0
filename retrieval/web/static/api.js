// Requests to the server, and what the page knows of the collection.

import { parameters } from "./address.js";
import { lasting } from "./memory.js";

export const STALE = 409;

/** A failure whose message is for the user. `status` is 0 if the server gave no answer. */
export class ApiError extends Error {
  constructor(message, status = 0) {
    super(message);
    this.status = status;
  }
}

/** Fires "change" when the collection is updated, and "problem" when the server comes or goes. */
export const collection = Object.assign(new EventTarget(), { summary: null });

export const editing = () => collection.summary?.editing === "on";

export async function request(path, values = {}, options = {}) {
  const secret = lasting.get("secret");
  const headers = { ...options.headers, ...(secret && { "X-Shapemover-Secret": secret }) };
  let response, content;
  try {
    response = await fetch(`/api/${path}?${parameters(values)}`, { ...options, headers });
    content = await response.text();
  } catch {
    throw new ApiError("the server does not answer");
  }
  const type = response.headers.get("content-type") ?? "";
  if (response.ok) {
    return type.startsWith("image/svg")
      ? `data:image/svg+xml,${encodeURIComponent(content)}`
      : JSON.parse(content);
  }
  if (response.status === STALE) refresh();
  const message = type.includes("json") && JSON.parse(content).error;
  throw new ApiError(message || `the server answered ${response.status}`, response.status);
}

/** Every request names the index that the page shows, so no id is ever misread. */
export const get = (path, values) =>
  request(path, { ...values, identity: collection.summary.identity });

/** Post a query: its `values` name an item or a box, or its `body` is a file. */
export function post(path, query, values) {
  const all = { ...values, ...query.values, identity: collection.summary.identity };
  return request(path, all, { method: "POST", body: query.body });
}

/** A line of requests in which only the newest one's outcome is used. */
export function newestOnly() {
  let newest = null;
  return async (pending, use, fail) => {
    const mine = (newest = {});
    try {
      const outcome = await pending;
      if (newest === mine) use?.(outcome);
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      if (newest === mine) fail?.(error.message);
    }
  };
}

const announce = (type, detail) => collection.dispatchEvent(new CustomEvent(type, { detail }));
let refreshing = null;
let lost = false;

/** Take `summary` for the present state of the collection. */
export function adopt(summary) {
  const before = collection.summary;
  const changed = lost || ["revision", "editing"].some((key) => summary[key] !== before?.[key]);
  [collection.summary, lost] = [summary, false];
  announce("problem", null);
  if (changed) announce("change", before);
}

/** Find out whether the collection has changed. */
export function refresh() {
  const known = collection.summary;
  refreshing ??= request("index").then(
    (summary) => {
      refreshing = null;
      if (collection.summary === known) adopt(summary); // else an edit has brought a newer one
    },
    (error) => {
      [refreshing, lost] = [null, true];
      announce("problem", error.message);
    },
  );
  return refreshing;
}
