// Making elements. Text only ever enters the page as text nodes, so no label can become markup.

export const byId = (id) => document.getElementById(id);

/** An element with some properties, and children that are elements, strings or null. */
export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter((child) => child !== null));
  return made;
}

/** A picture above some lines of text: a link if `action` is an address, otherwise a button. */
export function card({ picture, name, note, description, action, extra = null }) {
  const behaviour =
    typeof action === "string" ? { href: action } : { type: "button", onclick: action };
  const face = element(
    behaviour.href ? "a" : "button",
    { className: "card", title: description, ariaLabel: description, ...behaviour },
    element("img", { className: "tile", src: picture, alt: "", decoding: "sync" }),
    name === null ? null : element("b", { className: "name" }, element("bdi", {}, name)),
    element("span", { className: "note" }, element("span", {}, note), extra),
  );
  return element("li", {}, face);
}

export const number = (value) => value.toLocaleString("en");

export const counted = (count, one, many = `${one}s`) =>
  `${number(count)} ${count === 1 ? one : many}`;

export const fileName = (path) => path.slice(path.lastIndexOf("/") + 1);

/** A path as nodes. Each folder is isolated, so the parts keep their order in any script. */
export const pathParts = (path) =>
  path.split("/").flatMap((part) => ["/", element("bdi", { dir: "ltr" }, part)]).slice(1);

/** Show a message in `place`, in the style of an error if it is one. */
export function say(place, message, { failed = false } = {}) {
  place.textContent = message;
  place.className = failed ? "error" : "muted";
}

export const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1)}.`;
