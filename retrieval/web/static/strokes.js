// Drawings: strokes of points in the unit square, as text for the address and as pixels.

const PENS = { fine: 0.012, broad: 0.045, filled: 0.012 };
const QUERY_SIDE = 192; // pixels that the drawing spans in the image that is sent
const QUERY_MARGIN = 24;
const DIGITS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
const TOP = DIGITS.length ** 2 - 1; // a coordinate is two digits

/** Each stroke is its pen's number and then its coordinates. Dots part the strokes. */
export function encode(strokes) {
  const digits = (value) => DIGITS[value >> 6] + DIGITS[value & 63];
  const text = ({ pen, points }) =>
    Object.keys(PENS).indexOf(pen) + points.flat().map((v) => digits(Math.round(v * TOP))).join("");
  return strokes.map(text).join(".");
}

/** The strokes of a text, as far as it is sound. */
export function decode(text = "") {
  const value = (two) => (DIGITS.indexOf(two[0]) * 64 + DIGITS.indexOf(two[1])) / TOP;
  return [...text.matchAll(/(?:^|\.)([0-2])((?:[\w-]{4})+)/g)].map(([, pen, digits]) => ({
    pen: Object.keys(PENS)[pen],
    points: digits.match(/.{4}/g).map((four) => [value(four), value(four.slice(2))]),
  }));
}

/** Closed outlines from paths in any order and direction: the nearest two ends join first. */
function outlines(paths) {
  const ends = paths.flatMap((points) => [points[0], points.at(-1)]);
  const gaps = ends.flatMap(([x, y], a) =>
    ends.slice(0, a).map(([u, v], b) => [Math.hypot(x - u, y - v), a, b]),
  );
  const partner = [];
  for (const [, a, b] of gaps.sort((one, other) => one[0] - other[0])) {
    if (!(a in partner || b in partner)) [partner[a], partner[b]] = [b, a];
  }
  const used = new Set();
  return paths.map((_, first) => {
    const parts = [];
    for (let end = 2 * first; !used.has(end >> 1); end = partner[end ^ 1]) {
      used.add(end >> 1);
      parts.push(end & 1 ? paths[end >> 1].toReversed() : paths[end >> 1]);
    }
    return parts.flat();
  });
}

export function paint(context, strokes) {
  const trace = (points) => {
    context.beginPath();
    for (const point of points) context.lineTo(...point);
  };
  context.lineCap = context.lineJoin = "round";
  const filled = strokes.filter(({ pen }) => pen === "filled").map(({ points }) => points);
  for (const outline of outlines(filled)) {
    trace(outline);
    context.fill();
  }
  for (const { pen, points } of strokes) {
    context.beginPath(); // a tap leaves a dot, though its path has no length
    context.arc(...points[0], PENS[pen] / 2, 0, 2 * Math.PI);
    context.fill();
    trace(points);
    context.lineWidth = PENS[pen];
    context.stroke();
  }
}

function bounds(strokes) {
  let [left, top, right, bottom] = [Infinity, Infinity, -Infinity, -Infinity];
  for (const { pen, points } of strokes) {
    const radius = PENS[pen] / 2;
    for (const [x, y] of points) {
      [left, right] = [Math.min(left, x - radius), Math.max(right, x + radius)];
      [top, bottom] = [Math.min(top, y - radius), Math.max(bottom, y + radius)];
    }
  }
  return [left, top, right, bottom];
}

/** The drawing as a PGM file, which takes no time to encode. `ink` is "dark" or "light". */
export function fileOf(strokes, ink) {
  const [left, top, right, bottom] = bounds(strokes);
  const scale = QUERY_SIDE / Math.max(right - left, bottom - top);
  const side = QUERY_SIDE + 2 * QUERY_MARGIN;
  const sheet = new OffscreenCanvas(side, side).getContext("2d", { willReadFrequently: true });
  sheet.translate(side / 2, side / 2);
  sheet.scale(scale, scale);
  sheet.translate(-(left + right) / 2, -(top + bottom) / 2);
  paint(sheet, strokes);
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
