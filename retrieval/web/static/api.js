// Requests to the server, and what the page knows of the collection.

const STALE = 409;

export class ApiError extends Error {}

/** Fires "change" when the collection is updated, and "problem" when the server comes or goes. */
export const collection = Object.assign(new EventTarget(), { summary: null });

export function parameters(values) {
  return new URLSearchParams(Object.entries(values).filter(([, value]) => value != null));
}

async function request(path, values = {}, options = {}) {
  let response, content;
  try {
    response = await fetch(`/api/${path}?${parameters(values)}`, options);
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
  throw new ApiError(type.includes("json") ? JSON.parse(content).error : response.statusText);
}

/** Every request names the revision that the page shows, so no id is ever misread. */
export const get = (path, values) =>
  request(path, { ...values, revision: collection.summary?.revision });

/** Post a query, which has a file as its `body`, or the id of an `image` or a `prototype`. */
export function post(path, { body, image, prototype }, values) {
  const revision = collection.summary?.revision;
  return request(path, { ...values, image, prototype, revision }, { method: "POST", body });
}

/** A line of requests in which only the newest one's outcome is used. */
export function newestOnly() {
  let newest = null;
  return async (pending, use, fail) => {
    newest = pending;
    try {
      const outcome = await pending;
      if (newest === pending) use?.(outcome);
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      if (newest === pending) fail?.(error.message);
    }
  };
}

const announce = (type, detail) => collection.dispatchEvent(new CustomEvent(type, { detail }));
let refreshing = null;
let lost = false;

/** Find out whether the collection has changed. */
export function refresh() {
  refreshing ??= request("index").then(
    (summary) => {
      const before = collection.summary;
      const changed = lost || summary.revision !== before?.revision;
      [collection.summary, refreshing, lost] = [summary, null, false];
      announce("problem", null);
      if (changed) announce("change", before);
    },
    (error) => {
      [refreshing, lost] = [null, true];
      announce("problem", error.message);
    },
  );
  return refreshing;
}
