// The page as a whole: which view the address names, files dropped anywhere, the collection's state.

import { address, go, here } from "./address.js";
import { collection, editing, refresh } from "./api.js";
import { audit } from "./audit.js";
import { classes, clusters, images, pages } from "./browse.js";
import { choosers } from "./chooser.js";
import { cluster } from "./cluster.js";
import { byId, sentence } from "./dom.js";
import { failureKeys, undo } from "./edits.js";
import { filterKeys, showFilters } from "./filters.js";
import { headerKeys, showHeader, showPlace } from "./header.js";
import { bind, showAllKeys, showKeys } from "./keys.js";
import { matchKeys } from "./match.js";
import { lasting } from "./memory.js";
import { page } from "./page.js";
import { askFile } from "./query.js";
import { search } from "./search.js";
import { selectAmong } from "./selection.js";

const POLL_MS = 2000;

// A view has the ids of its `parts`, the `choosers` whose marks can be labelled, `show` and `keys`.
const VIEWS = new Map(Object.entries({ search, pages, page, clusters, cluster, classes, images, audit }));
const PARTS = new Set([...VIEWS.values()].flatMap(({ parts }) => parts));
let [shown, place] = [null, null];

/** The secret comes after the #, which no server or proxy logs, and leaves the address at once. */
function takeSecret() {
  const [, secret] = location.hash.match(/^#secret=([\w-]+)/) ?? [];
  if (!secret) return;
  lasting.set("secret", secret);
  go("#search", { replace: true, quiet: true });
  refresh();
}

function render() {
  takeSecret();
  if (!collection.summary) return;
  const { view: name, values } = here();
  const view = VIEWS.get(name) ?? search;
  const [arrived, now] = [view !== shown, [name, values.page, values.with, values.image].join()];
  if (now !== place && (arrived || view !== page)) scrollTo(0, 0);
  [shown, place] = [view, now];
  if (arrived) {
    for (const part of PARTS) byId(part).hidden = !view.parts.includes(part);
    byId("pager").hidden = byId("asked").hidden = true;
    document.body.dataset.view = VIEWS.has(name) ? name : "search";
    if (document.activeElement.closest("#tabs")) document.activeElement.blur();
  }
  if (!values.hit || !view.parts.includes("searching")) byId("match").close();
  showPlace(document.body.dataset.view);
  showFilters(values);
  selectAmong(view.choosers);
  view.show(values, { arrived });
  showKeys();
}

const leaveField = () => document.activeElement.blur();

bind(() => {
  if (!shown) return [];
  if (byId("match").open) return matchKeys();
  return [
    ...failureKeys(),
    ...shown.keys(),
    ...(shown.parts.includes("filters") ? filterKeys() : []),
    editing() && { keys: ["u", "Ctrl+z"], does: "undo", run: undo },
    document.activeElement.matches("input, select") && {
      keys: ["Escape"],
      does: "leave the field",
      typing: true,
      run: leaveField,
    },
    ...headerKeys(),
    { keys: ["?"], does: "all keys", minor: true, run: showAllKeys },
  ];
});

function take(event, files) {
  if (!files.length) return;
  event.preventDefault();
  askFile(files[0]);
}

const showDropTarget = (on) => document.body.classList.toggle("dropping", on);

addEventListener("paste", (event) => take(event, event.clipboardData.files));
addEventListener("dragleave", () => showDropTarget(false));
addEventListener("dragover", (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  showDropTarget(true);
});
addEventListener("drop", (event) => {
  showDropTarget(false);
  take(event, event.dataTransfer.files);
});

address.addEventListener("change", render);
choosers.addEventListener("change", () => setTimeout(showKeys));
collection.addEventListener("change", () => {
  showHeader();
  render();
});
collection.addEventListener("problem", ({ detail }) => {
  const [banner, text] = [byId("connection"), detail ? `${sentence(detail)} Still trying.` : ""];
  if (banner.textContent !== text) Object.assign(banner, { textContent: text, hidden: !text });
});
new ResizeObserver(([{ target }]) =>
  document.documentElement.style.setProperty("--dock", `${target.offsetHeight}px`),
).observe(byId("dock"));

history.scrollRestoration = "manual"; // a list comes back with its cursor in sight
takeSecret();
refresh();
setInterval(() => document.hidden || refresh(), POLL_MS);
