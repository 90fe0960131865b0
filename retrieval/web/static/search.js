// The search view: the pad, on which a query is drawn or shown, beside its hits.

import { go, here } from "./address.js";
import { collection, get, newestOnly, post } from "./api.js";
import { byId, pathParts } from "./dom.js";
import { hitKeys, hits, showHits } from "./hits.js";
import { Pad } from "./pad.js";
import { askFile, nameOf, searchLink } from "./query.js";
import { decode, encode } from "./strokes.js";

const given = byId("given");
const [previewing, sampling] = [newestOnly(), newestOnly()];
let previewed = null;

const pad = new Pad(byId("pad"), {
  pen: () => byId("pen").value,
  onStart: () => (given.hidden = byId("invitation").hidden = true),
  onEnd: () => askDrawing(pad.strokes),
});

/** A drawing is one step for Back, however many strokes it has. */
function askDrawing(strokes) {
  go(searchLink({ drawing: encode(strokes) || null }), { replace: "drawing" in here().values });
}

const undoStroke = () => askDrawing(pad.strokes.slice(0, -1));
const clear = () => go(searchLink({}));

/** An uploaded file is shown by its Shape, since that is what is compared. */
function preview(query, name) {
  given.hidden = !query?.caption || pad.drawing;
  if (name === previewed && !query?.picture) return;
  const picture = given.querySelector("img");
  picture.hidden = name !== previewed;
  previewed = query && name;
  given.querySelector("figcaption").replaceChildren(...pathParts(query?.caption ?? ""));
  previewing(query?.caption && (query.picture ?? post("shape", query)), (src) => {
    if (src) Object.assign(picture, { src, hidden: false });
  });
}

function askExample() {
  const offset = Math.floor(Math.random() * collection.summary.images);
  sampling(get("images", { offset, limit: 1 }), ({ images }) =>
    go(searchLink({ image: images[0]?.id })),
  );
}

export const search = {
  parts: ["filters", "searching", "asking"],
  choosers: [hits],
  show(values) {
    const name = nameOf(values);
    if (!pad.drawing) pad.show(decode(values.drawing));
    byId("invitation").hidden = Boolean(name) || pad.drawing;
    byId("undo").disabled = !pad.strokes.length;
    byId("clear").disabled = !name;
    byId("example").hidden = !collection.summary.images;
    byId("hint").textContent = "Hits appear here as each stroke ends.";
    showHits(values, (query) => preview(query, name));
  },
  keys: () => [
    ...hitKeys(),
    pad.strokes.length && { keys: ["Ctrl+z"], does: "take back a stroke", run: undoStroke },
    !byId("clear").disabled && { keys: ["Escape"], does: "clear", minor: true, run: clear },
    { keys: ["f"], does: "choose a file", minor: hits.items.length, run: () => byId("file").click() },
    { keys: ["r"], does: "a random item", minor: hits.items.length, run: askExample },
  ],
};

collection.addEventListener("change", ({ detail: before }) => {
  if (before === null && collection.summary.preset === "silhouette") byId("pen").value = "filled";
});
byId("undo").onclick = undoStroke;
byId("clear").onclick = clear;
byId("example").onclick = askExample;
byId("choose").onclick = () => byId("file").click();
byId("file").onchange = async ({ target }) => {
  if (target.files.length) await askFile(target.files[0]);
  target.value = "";
};
