// The drawing area. Strokes are kept in units of its side, so that they survive a resize.

const PENS = { fine: 0.012, broad: 0.045, filled: 0.012 };
const QUERY_SIDE = 192; // pixels that the drawing spans in the image that is sent
const QUERY_MARGIN = 24;

export class Pad {
  #strokes = [];
  #pointer = null;

  /** `onStart` is called as a stroke begins, and `onEnd` as it ends. `pen()` names the pen. */
  constructor(canvas, { pen, onStart, onEnd }) {
    this.canvas = canvas;
    canvas.addEventListener("pointerdown", (event) => {
      if (this.#pointer !== null || event.button !== 0) return;
      this.#pointer = event.pointerId;
      canvas.setPointerCapture(event.pointerId);
      this.#strokes.push({ pen: pen(), points: [] });
      this.#extend([event]);
      onStart();
    });
    canvas.addEventListener("pointermove", (event) => {
      if (event.pointerId !== this.#pointer) return;
      this.#extend([...(event.getCoalescedEvents?.() ?? []), event]);
    });
    for (const type of ["pointerup", "pointercancel"]) {
      canvas.addEventListener(type, (event) => {
        if (event.pointerId !== this.#pointer) return;
        this.#pointer = null;
        onEnd();
      });
    }
    new ResizeObserver(() => {
      if (!canvas.clientWidth) return;
      canvas.width = canvas.height = Math.round(canvas.clientWidth * devicePixelRatio);
      this.#show();
    }).observe(canvas);
  }

  get empty() {
    return !this.#strokes.length;
  }

  undo() {
    this.#keep(this.#strokes.length - 1);
  }

  clear() {
    this.#keep(0);
  }

  /** The drawing as a PGM file, which takes no time to encode. `ink` is "dark" or "light". */
  file(ink) {
    const [left, top, right, bottom] = this.#bounds();
    const scale = QUERY_SIDE / Math.max(right - left, bottom - top);
    const side = QUERY_SIDE + 2 * QUERY_MARGIN;
    const sheet = new OffscreenCanvas(side, side).getContext("2d", { willReadFrequently: true });
    sheet.translate(side / 2, side / 2);
    sheet.scale(scale, scale);
    sheet.translate(-(left + right) / 2, -(top + bottom) / 2);
    this.#paint(sheet);
    const { data } = sheet.getImageData(0, 0, side, side);
    const header = new TextEncoder().encode(`P5 ${side} ${side} 255\n`);
    const file = new Uint8Array(header.length + side * side);
    file.set(header);
    for (let at = 0; at < side * side; at++) {
      const coverage = data[4 * at + 3];
      file[header.length + at] = ink === "light" ? coverage : 255 - coverage;
    }
    return file;
  }

  #keep(count) {
    this.#strokes = this.#strokes.slice(0, count);
    this.#pointer = null;
    this.#show();
  }

  #extend(events) {
    const { left, top, width } = this.canvas.getBoundingClientRect();
    const within = (pixels) => Math.min(Math.max(pixels / width, 0), 1);
    for (const { clientX, clientY } of events) {
      this.#strokes.at(-1).points.push([within(clientX - left), within(clientY - top)]);
    }
    this.#show();
  }

  #bounds() {
    let [left, top, right, bottom] = [Infinity, Infinity, -Infinity, -Infinity];
    for (const { pen, points } of this.#strokes) {
      const radius = PENS[pen] / 2;
      for (const [x, y] of points) {
        [left, right] = [Math.min(left, x - radius), Math.max(right, x + radius)];
        [top, bottom] = [Math.min(top, y - radius), Math.max(bottom, y + radius)];
      }
    }
    return [left, top, right, bottom];
  }

  #show() {
    const context = this.canvas.getContext("2d");
    context.setTransform(this.canvas.width, 0, 0, this.canvas.width, 0, 0);
    context.clearRect(0, 0, 1, 1);
    context.fillStyle = context.strokeStyle = getComputedStyle(this.canvas).color;
    this.#paint(context);
  }

  #paint(context) {
    context.lineCap = context.lineJoin = "round";
    for (const { pen, points } of this.#strokes) {
      context.beginPath(); // a tap leaves a dot, though its path has no length
      context.arc(...points[0], PENS[pen] / 2, 0, 2 * Math.PI);
      context.fill();
      context.beginPath();
      for (const point of points) context.lineTo(...point);
      if (pen === "filled") context.fill();
      context.lineWidth = PENS[pen];
      context.stroke();
    }
  }
}
