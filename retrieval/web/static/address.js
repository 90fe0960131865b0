// The address is the page's state: `#view?name=value`. Views read it, and act by changing it.

export const FILTERS = ["label", "where", "unlabelled"];
export const QUERY = ["image", "prototype", "of", "drawing", "file", "on", "box", "k", "hit"];

/** Fires "change" when the address does. */
export const address = new EventTarget();

/** Values as a query string. A list repeats its name, and null is left out. */
export function parameters(values) {
  const pairs = Object.entries(values).flatMap(([name, value]) =>
    [value ?? []].flat().map((one) => [name, one]),
  );
  return new URLSearchParams(pairs);
}

export function linkTo(view, values = {}) {
  const text = String(parameters(values)).replaceAll("%2C", ",");
  return text ? `#${view}?${text}` : `#${view}`;
}

/** The view and the values that the address names. Only `where` is a list. */
export function here() {
  const [, view, text] = location.hash.match(/^#?([^?]*)\??(.*)$/s);
  const found = new URLSearchParams(text);
  const values = { ...Object.fromEntries(found), where: found.getAll("where") };
  return { view: view || "search", values };
}

export const only = (values, names) => Object.fromEntries(names.map((n) => [n, values[n]]));
export const without = (names) => only({}, names);

/** Go to a link. With `quiet`, the view is showing it already. */
export function go(link, { replace = false, quiet = false, state = null } = {}) {
  if (replace || link === location.hash) history.replaceState(history.state, "", link);
  else history.pushState(state, "", link);
  if (!quiet) address.dispatchEvent(new Event("change"));
}

/** The link to this view with some values changed. */
export const amended = (changes) => linkTo(here().view, { ...here().values, ...changes });

export const amend = (changes, options) => go(amended(changes), options);

addEventListener("hashchange", () => address.dispatchEvent(new Event("change")));
