// A page with its items' boxes, painted on a canvas so that thousands of them cost little.

import { Camera } from "./camera.js";
import { Chooser } from "./chooser.js";
import { paintTiles } from "./tiles.js";

// Paper is light in either colour scheme, so these do not follow it.
const COLOURS = {
  plain: "#2670d680", labelled: "#12854a", cursor: "#1450c8", marked: "#2670d655",
  hit: "#ffb40055", query: "#e2500a", paper: "#fff",
};
const LABEL_PIXELS = 12;

const overlap = ([x, y, width, height], [left, top, across, down]) =>
  x < left + across && left < x + width && y < top + down && top < y + height;

export class Viewer extends Chooser {
  sheet = null;
  /** What is painted besides: the ids of `hits`, the `query`'s box, a `dragged` one, `hovered`. */
  extras = { hits: new Set(), boxes: true };
  #frame = null;

  constructor(canvas, { onMove, onPaint }) {
    super();
    this.canvas = canvas;
    this.onPaint = onPaint;
    this.camera = new Camera(canvas, () => {
      this.paint();
      onMove();
    });
    new ResizeObserver(() => canvas.clientWidth && this.sheet && this.camera.onResize()).observe(canvas);
    for (const type of ["focus", "blur"]) canvas.addEventListener(type, () => this.paint());
  }

  show(sheet, scope) {
    this.sheet = sheet;
    if (sheet) this.camera.page = sheet;
    this.hold(sheet?.items ?? [], scope);
    this.paint();
  }

  adorn(extras) {
    Object.assign(this.extras, extras);
    this.paint();
  }

  /** The place of the smallest item under a point; -1 if there is none. */
  placeAt([x, y]) {
    let [best, least] = [-1, Infinity];
    this.items.forEach(({ box }, at) => {
      if (overlap([x, y, 0, 0], box) && box[2] * box[3] < least) [best, least] = [at, box[2] * box[3]];
    });
    return best;
  }

  boxOf(at) {
    return this.items[at].box;
  }

  focus() {
    this.canvas.focus({ preventScroll: true });
  }

  reveal() {
    if (this.current) this.camera.reveal(this.current.box);
  }

  paint() {
    this.#frame ??= requestAnimationFrame(() => {
      this.#frame = null;
      this.#paint();
      this.onPaint();
    });
  }

  #paint() {
    const { canvas, sheet, camera } = this;
    [canvas.width, canvas.height] = camera.size.map((side) => Math.round(side * devicePixelRatio));
    if (!sheet) return;
    const [context, { sight }] = [canvas.getContext("2d"), camera];
    const scale = camera.scale * devicePixelRatio;
    context.setTransform(scale, 0, 0, scale, -sight[0] * scale, -sight[1] * scale);
    context.fillStyle = COLOURS.paper;
    context.fillRect(0, 0, sheet.width, sheet.height);
    canvas.ariaBusy = String(!paintTiles(context, sheet, sight, scale, () => this.paint()));
    const boxed = sheet.number === null ? [] : this.items; // a whole image needs no box
    this.#paintBoxes(context, boxed.filter(({ box }) => overlap(box, sight)));
  }

  #paintBoxes(context, seen) {
    const { hits, query, dragged, hovered, boxes } = this.extras;
    const pixel = 1 / this.camera.scale;
    const draw = (some, colour, width) => {
      Object.assign(context, { fillStyle: colour, strokeStyle: colour, lineWidth: width * pixel });
      for (const { box } of some) context[width ? "strokeRect" : "fillRect"](...box);
    };
    const shown = boxes ? seen.filter(({ wanted }) => wanted) : [];
    const labelled = shown.filter(({ label }) => label !== null);
    draw(shown.filter(({ label }) => label === null), COLOURS.plain, 1);
    draw(labelled, COLOURS.labelled, 1.25);
    draw(seen.filter(({ id }) => hits.has(id)), COLOURS.hit, 0);
    draw(seen.filter(({ id }) => this.marks.has(id)), COLOURS.marked, 0);
    draw([query, dragged].filter(Boolean).map((box) => ({ box })), COLOURS.query, 2.5);
    if (hovered) draw([hovered], COLOURS.cursor, 1.5);
    if (seen.includes(this.current)) {
      const [x, y, width, height] = this.current.box;
      const box = [x - 3 * pixel, y - 3 * pixel, width + 6 * pixel, height + 6 * pixel];
      draw([{ box }], COLOURS.cursor, document.activeElement === this.canvas ? 3 : 1.5);
    }
    this.#paintLabels(context, labelled);
  }

  /** On the top edge of each box that has room for one. Text is set in the screen's pixels. */
  #paintLabels(context, labelled) {
    const { scale, sight } = this.camera;
    context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    context.font = `${LABEL_PIXELS}px system-ui, sans-serif`;
    for (const { box, label } of labelled) {
      if (box[3] * scale < 2 * LABEL_PIXELS) continue;
      const [x, y] = [(box[0] - sight[0]) * scale, (box[1] - sight[1]) * scale];
      const room = Math.max(box[2] * scale, 2 * LABEL_PIXELS);
      const width = context.measureText(label).width;
      const text = width > room ? `${[...label].slice(0, (label.length * room) / width - 1).join("")}…` : label;
      context.fillStyle = COLOURS.labelled;
      context.fillRect(x, y - LABEL_PIXELS, Math.min(width, room) + 6, LABEL_PIXELS + 3);
      context.fillStyle = COLOURS.paper;
      context.fillText(text, x + 3, y - 1, room);
    }
  }
}
