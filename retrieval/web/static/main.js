// The page as a whole: which view the address names, files dropped anywhere, the collection's state.

import { collection, refresh } from "./api.js";
import { browse } from "./browse.js";
import { byId, counted, sentence } from "./dom.js";
import { closeMatch } from "./match.js";
import { askFile } from "./search.js";

const POLL_MS = 2000;

function route() {
  const [name, values] = location.hash.slice(1).split("?");
  const view = ["classes", "images"].includes(name) ? name : "search";
  byId("search").hidden = view !== "search";
  byId("browse").hidden = view === "search";
  for (const link of document.querySelectorAll("[data-view]")) {
    link.ariaCurrent = link.dataset.view === view ? "page" : null;
  }
  if (view !== "search") browse(view, new URLSearchParams(values));
}

addEventListener("hashchange", () => {
  closeMatch();
  route();
  scrollTo(0, 0);
  byId(byId("search").hidden ? "title" : "hits").focus({ preventScroll: true });
});

function take(event, files) {
  if (!files.length) return;
  event.preventDefault();
  closeMatch();
  askFile(files[0]);
}

const showDropTarget = (shown) => document.body.classList.toggle("dropping", shown);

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

collection.addEventListener("change", () => {
  const { images, classes, preset } = collection.summary;
  const parts = [counted(images, "image"), counted(classes, "class", "classes"), preset];
  byId("summary").textContent = parts.join(" · ");
  route();
});
collection.addEventListener("problem", ({ detail }) => {
  const [banner, text] = [byId("connection"), detail ? `${sentence(detail)} Still trying.` : ""];
  if (banner.textContent !== text) Object.assign(banner, { textContent: text, hidden: !text });
});

refresh();
setInterval(() => document.hidden || refresh(), POLL_MS);
