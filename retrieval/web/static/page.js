// The page view: a page or sheet with its items, beside the hits of the one that was clicked.

import { amend, amended, here } from "./address.js";
import { editing, get } from "./api.js";
import { choosers } from "./chooser.js";
import { aim, byId, complain, counted, fullName, number, pathParts, say } from "./dom.js";
import { filtersOf } from "./filters.js";
import { watchGestures } from "./gestures.js";
import { hitKeys, hits, showHits } from "./hits.js";
import { load } from "./loading.js";
import { turnKeys } from "./pager.js";
import { ask } from "./query.js";
import { selectionKeys } from "./selection.js";
import { fetchAhead } from "./tiles.js";
import { Viewer } from "./viewer.js";

const ZOOM_STEP = 1.5;
const PAN_PIXELS = 120;
const SETTLE_MS = 200; // browsers limit how often the address may change

const [canvas, facts, earlier, later, tool] = ["sheet", "sheet-facts", "sheet-earlier", "sheet-later", "tool"].map(byId);
let [aimed, settling] = [null, null];

const viewer = new Viewer(canvas, {
  onMove() {
    clearTimeout(settling);
    settling = setTimeout(recordZoom, SETTLE_MS);
  },
  onPaint: describe,
});
const { camera } = viewer;

const aimOf = ({ id, at, zoom }) => [id, at, zoom].join(" ");

function recordZoom() {
  const { view, values } = here();
  if (view !== "page" || aimOf(values) !== aimed) return;
  const { x, y, scale } = camera;
  const whole = camera.whole && !values.at;
  const zoom = whole ? undefined : [Math.round(x), Math.round(y), +scale.toPrecision(3)].join();
  aimed = aimOf({ ...values, zoom });
  amend({ zoom }, { replace: true, quiet: true });
}

function describe() {
  if (!viewer.sheet) return;
  const { items, original } = viewer.sheet;
  const item = viewer.extras.hovered ?? viewer.current;
  const labelled = items.filter(({ label }) => label !== null).length;
  const counts = `${counted(items.length, "item")}, ${number(labelled)} labelled`;
  say(facts, item ? `${counts} · this one: ${item.label ?? "no label"}` : counts);
  byId("sheet-lost").hidden = original;
}

/** Mark the query and its hits where they lie on this page. */
function adorn() {
  const { image, on, box } = here().values;
  const find = (id) => viewer.items.find((item) => String(item.id) === id);
  const onThisPage = on && (find(on) || String(viewer.sheet?.id) === on);
  const query = onThisPage ? box?.split(",").map(Number) : viewer.sheet?.number && find(image)?.box;
  const found = hits.items.filter(({ rank }) => rank).map(({ id }) => id);
  viewer.adorn({ query: query?.length === 4 ? query : null, hits: new Set(found) });
}

function show(sheet, values) {
  viewer.show(sheet, `page ${sheet.id}`);
  byId("sheet-title").replaceChildren(...pathParts(fullName(sheet)));
  byId("sheet-turns").hidden = byId("boxes").hidden = sheet.number === null;
  byId("sheet-place").textContent = `${number(sheet.number ?? 1)} of ${number(sheet.total)}`;
  aim(earlier, sheet.previous && amended({ id: sheet.previous, at: null, zoom: null }));
  aim(later, sheet.next && amended({ id: sheet.next, at: null, zoom: null }));
  if (aimOf(values) === aimed) return;
  aimed = aimOf(values);
  canvas.dataset.page = sheet.id;
  const at = sheet.items.findIndex(({ id }) => String(id) === values.at);
  const zoom = values.zoom?.split(",").map(Number).filter(Number.isFinite);
  if (at >= 0) viewer.place(at);
  if (zoom?.length === 3) camera.look(...zoom);
  else if (at >= 0) camera.frame(viewer.current.box);
  else camera.fit();
  if (sheet.next) get(`pages/${sheet.next}`).then(fetchAhead, () => {});
}

function searchFrom(query) {
  recordZoom();
  ask(query);
}

function showBoxes(boxes) {
  byId("boxes").ariaPressed = String(boxes);
  viewer.adorn({ boxes });
}

function pan(_, key) {
  const [across, down] = { Left: [-1, 0], Right: [1, 0], Up: [0, -1], Down: [0, 1] }[key.slice(10)];
  camera.pan(across * PAN_PIXELS, down * PAN_PIXELS);
}

function zoomBy(factor) {
  const [x, y, width, height] = viewer.current?.box ?? [];
  const keyboard = viewer.at > 0 && document.activeElement === canvas;
  camera.zoom(factor, keyboard ? [x + width / 2, y + height / 2] : undefined);
}

const viewerKeys = () => [
  viewer.moves({ marking: editing() }),
  { keys: ["Enter", "s"], does: "search", run: () => viewer.current && searchFrom({ image: viewer.current.id }) },
  ...selectionKeys(viewer).map((one) => one && { ...one, minor: one.minor || one.keys[0] === "a" }),
  hits.items.length && { keys: ["h"], does: "to the hits", run: () => hits.moveTo(hits.at) },
];

export const page = {
  parts: ["filters", "searching", "viewing"],
  choosers: [viewer, hits],
  show(values, { arrived }) {
    if (arrived) {
      aimed = null;
      viewer.show(null, "nothing");
      viewer.focus();
    }
    byId("example").hidden = true;
    byId("hint").textContent = "Click an item, or drag a box round anything, to search for it.";
    showHits(values, (query) => {
      byId("asked").hidden = !query?.picture || (editing() && Boolean(query.item));
      if (query?.picture) byId("asked").src = query.picture;
    });
    adorn();
    load(`pages/${parseInt(values.id)}`, filtersOf(values), {
      use: (sheet) => show(sheet, here().values),
      fail(message) {
        aimed = null;
        viewer.show(null, "nothing");
        complain(facts, message);
      },
    });
  },
  keys: () => [
    ...(byId("answer").contains(document.activeElement)
      ? [...hitKeys(), { keys: ["h"], does: "to the page", run: () => viewer.focus() }]
      : viewerKeys()),
    {
      keys: ["+", "=", "-"],
      shown: ["+", "−"],
      does: "zoom",
      run: (_, key) => zoomBy(key === "-" ? 1 / ZOOM_STEP : ZOOM_STEP),
    },
    { keys: ["w"], does: "the page's width", minor: true, run: () => camera.fitWidth() },
    { keys: ["0"], does: "the whole page", minor: true, run: () => camera.fit() },
    {
      keys: ["Left", "Right", "Up", "Down"].map((side) => `Ctrl+Arrow${side}`),
      shown: ["Ctrl", "← ↑ ↓ →"],
      does: "move the page",
      minor: true,
      run: pan,
    },
    { keys: ["b"], does: "hide or show the boxes", minor: true, run: () => showBoxes(!viewer.extras.boxes) },
    viewer.sheet?.number && turnKeys(earlier, later, "turn the page"),
  ],
};

watchGestures(camera, {
  boxing: () => tool.value === "box",
  onHover(point) {
    const hovered = point && viewer.items[viewer.placeAt(point)];
    if (hovered !== viewer.extras.hovered) viewer.adorn({ hovered });
  },
  onClick(point, { ctrlKey, metaKey, shiftKey }) {
    const at = viewer.placeAt(point);
    if (at < 0) return;
    viewer.place(at);
    if (editing() && (ctrlKey || metaKey || shiftKey)) viewer.toggle();
    else searchFrom({ image: viewer.current.id });
  },
  onDrag: (dragged) => viewer.adorn({ dragged }),
  onBox: (box) => viewer.sheet && searchFrom({ on: viewer.sheet.id, box: box.join() }),
});
choosers.addEventListener("change", adorn);
if (matchMedia("(pointer: coarse)").matches) tool.value = "move";
byId("zoom-in").onclick = () => zoomBy(ZOOM_STEP);
byId("zoom-out").onclick = () => zoomBy(1 / ZOOM_STEP);
byId("zoom-fit").onclick = () => camera.fit();
byId("boxes").onclick = () => showBoxes(!viewer.extras.boxes);
