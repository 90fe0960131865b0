// Which part of a page a canvas shows: the page's point at its middle, and the scale.

const MOST_SCALE = 8;
const MARGIN = 0.97;

export class Camera {
  x = 0;
  y = 0;
  scale = 1;
  /** Whether the whole page shows. It then goes on doing so when the canvas is resized. */
  whole = true;
  page = { width: 1, height: 1 };

  constructor(canvas, onMove) {
    [this.canvas, this.onMove] = [canvas, onMove];
  }

  get size() {
    return [this.canvas.clientWidth || 1, this.canvas.clientHeight || 1];
  }

  /** The scale at which the whole page shows. */
  get least() {
    const [width, height] = this.size;
    return Math.min(MARGIN * Math.min(width / this.page.width, height / this.page.height), MOST_SCALE);
  }

  /** The box of the page that is in sight. */
  get sight() {
    const [width, height] = this.size.map((side) => side / this.scale);
    return [this.x - width / 2, this.y - height / 2, width, height];
  }

  /** Look at a point, as far as the page then stays in sight. */
  look(x, y, scale = this.scale) {
    this.scale = Math.min(Math.max(scale, this.least), MOST_SCALE);
    this.whole = this.scale <= this.least;
    const within = (value, seen, whole) =>
      seen >= whole ? whole / 2 : Math.min(Math.max(value, seen / 2), whole - seen / 2);
    const [, , width, height] = this.sight;
    [this.x, this.y] = [within(x, width, this.page.width), within(y, height, this.page.height)];
    this.onMove();
  }

  fit() {
    this.look(0, 0, 0);
  }

  onResize() {
    this.look(this.x, this.y, this.whole ? 0 : this.scale);
  }

  fitWidth() {
    this.look(0, this.whole ? 0 : this.y, this.size[0] / this.page.width);
  }

  /** Move by some pixels of the screen. */
  pan(across, down) {
    this.look(this.x + across / this.scale, this.y + down / this.scale);
  }

  /** Zoom, keeping a point of the page where it is on the screen. */
  zoom(factor, [x, y] = [this.x, this.y]) {
    const scale = Math.min(Math.max(this.scale * factor, this.least), MOST_SCALE);
    const shrink = this.scale / scale;
    this.look(x + (this.x - x) * shrink, y + (this.y - y) * shrink, scale);
  }

  /** Show a box in the middle, large enough to read and with its surroundings. */
  frame([x, y, width, height]) {
    const [across, down] = this.size;
    this.look(x + width / 2, y + height / 2, Math.min(across / width / 4, down / height / 10));
  }

  /** Bring a box into sight, if it is not. */
  reveal([x, y, width, height]) {
    const [left, top, across, down] = this.sight;
    const seen = x >= left && y >= top && x + width <= left + across && y + height <= top + down;
    if (!seen) this.look(x + width / 2, y + height / 2);
  }

  /** The page's point under a pointer. */
  pointAt({ clientX, clientY }) {
    const [{ left, top }, [x, y]] = [this.canvas.getBoundingClientRect(), this.sight];
    return [x + (clientX - left) / this.scale, y + (clientY - top) / this.scale];
  }
}
