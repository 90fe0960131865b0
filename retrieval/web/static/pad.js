// The drawing area. Strokes are kept in units of its side, so that they survive a resize.

import { paint } from "./strokes.js";

const LEAST_STEP = 0.004; // closer points would only lengthen the address

export class Pad {
  strokes = [];
  #pointer = null;

  /** `onStart` is called as a stroke begins, and `onEnd` as it ends. `pen()` names the pen. */
  constructor(canvas, { pen, onStart, onEnd }) {
    this.canvas = canvas;
    canvas.addEventListener("pointerdown", (event) => {
      if (this.drawing || event.button !== 0) return;
      this.#pointer = event.pointerId;
      canvas.setPointerCapture(event.pointerId);
      this.strokes.push({ pen: pen(), points: [] });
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
      this.#paint();
    }).observe(canvas);
  }

  get drawing() {
    return this.#pointer !== null;
  }

  show(strokes) {
    this.strokes = strokes;
    this.#paint();
  }

  #extend(events) {
    const { left, top, width } = this.canvas.getBoundingClientRect();
    const within = (pixels) => Math.min(Math.max(pixels / width, 0), 1);
    const { points } = this.strokes.at(-1);
    for (const { clientX, clientY } of events) {
      const [x, y] = [within(clientX - left), within(clientY - top)];
      const [lastX, lastY] = points.at(-1) ?? [-1, -1];
      if (Math.hypot(x - lastX, y - lastY) >= LEAST_STEP) points.push([x, y]);
    }
    this.#paint();
  }

  #paint() {
    const context = this.canvas.getContext("2d");
    context.setTransform(this.canvas.width, 0, 0, this.canvas.width, 0, 0);
    context.clearRect(0, 0, 1, 1);
    context.fillStyle = context.strokeStyle = getComputedStyle(this.canvas).color;
    paint(context, this.strokes);
  }
}
