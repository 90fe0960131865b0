// The search view: one query at a time, its label filter and its hits.

import { collection, get, newestOnly, post } from "./api.js";
import { byId, card, counted, element, fileName, pathParts, say, sentence } from "./dom.js";
import { closeMatch, showMatch } from "./match.js";
import { Pad } from "./pad.js";

const FIRST_HITS = 12;
const MOST_HITS = 192;
const SUGGESTIONS = 50;

const [status, list, given, filter] = ["status", "hits", "given", "label"].map(byId);
const [searching, previewing, suggesting] = [newestOnly(), newestOnly(), newestOnly()];

let query = null; // {body}, {image} or {prototype}; with a `caption` unless it is drawn
let label = null;

const pad = new Pad(byId("pad"), {
  pen: () => byId("pen").value,
  onStart() {
    if (query?.caption) ask(null);
    byId("invitation").hidden = true;
  },
  onEnd: askDrawing,
});

function askDrawing() {
  ask(pad.empty ? null : { body: pad.file(collection.summary?.ink) });
}

/** Search from an indexed image. */
export function askImage({ id, path, thumbnail }) {
  askGiven({ image: id, caption: path, picture: thumbnail });
}

/** Search from a prototype of the class `name`. */
export function askPrototype({ id, number, picture }, name) {
  askGiven({ prototype: id, caption: `Prototype ${number} of ${name}`, picture });
}

/** Search from a file. The page shows its Shape, since that is what is compared. */
export function askFile(file) {
  const limit = collection.summary?.max_upload_bytes ?? Infinity;
  const fits = file.size > 0 && file.size <= limit;
  askGiven(fits ? { body: file, caption: file.name || "Image" } : null);
  if (fits) return;
  fail(file.size ? `the image is larger than ${limit / 2 ** 20} MB` : "the file is empty");
}

function askGiven(next) {
  location.hash = "search";
  scrollTo(0, 0);
  pad.clear();
  ask(next);
}

function clear() {
  pad.clear();
  ask(null);
}

function ask(next) {
  query = next;
  search();
  byId("invitation").hidden = query !== null;
  byId("undo").disabled = pad.empty;
  byId("clear").disabled = query === null;
  given.hidden = !query?.caption;
  given.querySelector("figcaption").replaceChildren(...pathParts(query?.caption ?? ""));
  const preview = given.querySelector("img");
  preview.hidden = true;
  previewing(query?.caption && (query.picture ?? post("shape", query)), (picture) => {
    if (picture) Object.assign(preview, { src: picture, hidden: false });
  });
}

function search(k = FIRST_HITS) {
  const asked = query;
  list.ariaBusy = "true";
  searching(
    asked && post("search", asked, { k, label, inline: true }),
    (results) => {
      show(asked, results);
      byId("more").hidden = results?.hits.length !== k || k >= MOST_HITS;
    },
    fail,
  );
}

function fail(message) {
  searching(null);
  show(null, null);
  say(status, sentence(message), { failed: true });
  byId("nothing").hidden = byId("more").hidden = true;
}

function show(asked, results) {
  const { hits = [], classes = [] } = results ?? {};
  list.replaceChildren(...hits.map((hit, at) => hitCard(hit, () => showMatch(asked, hits, at))));
  list.ariaBusy = "false";
  byId("nearest").replaceChildren(
    ...(classes.length ? ["Looks like"] : []),
    ...classes.map(classButton),
  );
  byId("nothing").hidden = results !== null;
  say(status, results ? verdict(results) : "");
}

function verdict({ hits, milliseconds }) {
  if (!hits.length) return "There is no other image to compare with.";
  if (hits[0].strength === "weak") return "Even the nearest is a weak match.";
  return `${counted(hits.length, "hit")} in ${milliseconds.toFixed(1)} ms`;
}

function hitCard(hit, action) {
  const { rank, path, strength } = hit;
  const [name, distance] = [hit.label ?? fileName(path), hit.distance.toFixed(3)];
  const made = card({
    picture: hit.thumbnail,
    name,
    note: distance,
    extra: strength && element("span", { className: `badge ${strength}` }, strength),
    description: `${rank}. ${name}, distance ${distance}${strength ? `, ${strength}` : ""}: ${path}`,
    action,
  });
  made.firstChild.classList.toggle("weak", strength === "weak");
  return made;
}

function classButton({ label: name, distance }) {
  return element(
    "button",
    {
      type: "button",
      className: "chip",
      title: `${distance.toFixed(3)} from its nearest prototype. Search only this class.`,
      ariaPressed: String(name === label),
      onclick() {
        setLabel(name === label ? null : name);
        list.focus({ preventScroll: true }); // this button is about to be replaced
      },
    },
    element("bdi", {}, name),
  );
}

/** Search only this class, or all if it is null. */
export function setLabel(name) {
  suggesting(null);
  [label, filter.value, filter.ariaInvalid] = [name, name ?? "", "false"];
  search();
}

/** Offer the labels that hold what was typed, and filter once it is one of them. */
function suggest() {
  const typed = filter.value.normalize();
  suggesting(get("classes", { containing: typed, limit: SUGGESTIONS }), ({ classes }) => {
    const names = classes.map((found) => found.label);
    byId("labels").replaceChildren(...names.map((value) => element("option", { value })));
    const chosen = names.includes(typed) ? typed : null;
    filter.ariaInvalid = String(typed !== "" && chosen === null);
    if (chosen !== label) {
      label = chosen;
      search();
    }
  });
}

function askExample() {
  const offset = Math.floor(Math.random() * collection.summary.images);
  searching(get("images", { offset, limit: 1 }), ({ images }) => askImage(images[0]), fail);
}

function undo() {
  if (pad.empty) return;
  pad.undo();
  askDrawing();
}

collection.addEventListener("change", ({ detail: before }) => {
  const { identity, revision, images, classes, preset } = collection.summary;
  if (before === null && preset === "silhouette") byId("pen").value = "filled";
  filter.hidden = !classes;
  byId("example").hidden = !images;
  closeMatch();
  suggest();
  const lostImage = query?.image && identity !== before?.identity;
  const lostPrototype = query?.prototype && revision !== before?.revision;
  if (lostImage || lostPrototype) clear();
  else if (!pad.empty) askDrawing();
  else search();
});

filter.addEventListener("input", suggest);
byId("undo").onclick = undo;
byId("clear").onclick = clear;
byId("more").onclick = () => search(Math.min(2 * list.children.length, MOST_HITS));
byId("example").onclick = askExample;
byId("choose").onclick = () => byId("file").click();
byId("file").onchange = ({ target }) => {
  if (target.files.length) askFile(target.files[0]);
  target.value = "";
};
addEventListener("keydown", (event) => {
  if (byId("search").hidden || byId("match").open || event.target === filter) return;
  if (event.key === "z" && (event.ctrlKey || event.metaKey)) undo();
  if (event.key === "Escape") clear();
});
byId("match").addEventListener("ask", ({ detail }) => askImage(detail));
