// Making elements. Text only ever enters the page as text nodes, so no label can become markup.

export const byId = (id) => document.getElementById(id);

/** An element with some properties, and children that are elements, strings or nothing. */
export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

/** Give `parent` these children. If it has their like, those stay, with any focus or press. */
export function fill(parent, children) {
  const made = element("div", {}, ...children);
  const [nodes, present] = [[...made.childNodes], parent.childNodes];
  const same = nodes.length === present.length && nodes.every((one, at) => one.isEqualNode(present[at]));
  if (!same) parent.replaceChildren(...nodes);
}

/** A user's text, which keeps its own direction among ours. */
export const isolated = (text) => element("bdi", {}, text);

/** The same, but its line may also break after an underscore. */
const wrapping = (text) =>
  element("bdi", {}, ...text.split(/(?<=_)/).flatMap((part, at) => [at && element("wbr"), part]));

export const button = (properties, ...children) =>
  element("button", { type: "button", ...properties }, ...children);

/** A picture above some lines of text: a link if it has an `href`, otherwise a button. */
export function card({ picture, name, note, description, href, extra, classes = "" }) {
  const loading = picture.startsWith("data:") ? "eager" : "lazy";
  return element(
    href ? "a" : "button",
    {
      className: `card ${classes}`,
      title: description,
      ariaLabel: description,
      ...(href ? { href } : { type: "button" }),
    },
    element("img", { className: "tile", loading, src: picture, alt: "", draggable: false }),
    name && element("b", { className: "name" }, wrapping(name)),
    (note || extra) && element("span", { className: "note" }, element("span", {}, note), extra),
  );
}

/** Point a link somewhere, or grey it out. */
export function aim(link, href) {
  link.ariaDisabled = String(!href);
  if (href) link.href = href;
  else link.removeAttribute("href");
}

export const number = (value) => value.toLocaleString("en");

export const counted = (count, one, many = `${one}s`) =>
  `${number(count)} ${count === 1 ? one : many}`;

const pageOf = (page) => (page ? `, page ${page}` : "");

/** The file's name, without its folders, and any page. */
export const shortName = ({ path, page }) => path.slice(path.lastIndexOf("/") + 1) + pageOf(page);

export const fullName = ({ path, page }) => path + pageOf(page);

/** A path as nodes. Each folder is isolated, so the parts keep their order in any script. */
export const pathParts = (path) =>
  path.split("/").flatMap((part) => ["/", element("bdi", { dir: "ltr" }, part)]).slice(1);

/** Show a message in `place`, in the style of an error if it is one. */
export function say(place, message, { failed = false } = {}) {
  if (place.textContent !== message) place.textContent = message;
  place.className = failed ? "error" : "muted";
}

export const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1)}.`;

export const complain = (place, message) => say(place, sentence(message), { failed: true });
