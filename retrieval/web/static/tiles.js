// A page's pixels. Only the tiles in sight are fetched, at the size that the screen can show.

import { collection } from "./api.js";

const KEPT = 48;
const images = new Map();

/** The image of a tile, which may not have loaded yet. */
function tile(sheet, level, column, row, onLoad) {
  const url = sheet.tiles.replace("{level}", level).replace("{column}", column).replace("{row}", row);
  const key = `${collection.summary.identity} ${url}`;
  const image = images.get(key) ?? Object.assign(new Image(), { src: url });
  image.onload = onLoad ?? image.onload;
  image.onerror = () => images.delete(key); // it is asked for again when the page is next painted
  images.delete(key);
  images.set(key, image);
  if (images.size > KEPT) images.delete(images.keys().next().value);
  return image;
}

function paintLevel(context, sheet, level, [x, y, width, height], onLoad) {
  const span = sheet.tile * 2 ** level;
  const range = (start, length, whole) => {
    const [first, end] = [Math.max(Math.floor(start / span), 0), Math.min(start + length, whole)];
    return Array.from({ length: Math.ceil(end / span) - first }, (_, at) => first + at);
  };
  let whole = true;
  for (const row of range(y, height, sheet.height)) {
    for (const column of range(x, width, sheet.width)) {
      const image = tile(sheet, level, column, row, onLoad);
      const size = [image.naturalWidth, image.naturalHeight].map((side) => side * 2 ** level);
      if (image.complete && size[0]) context.drawImage(image, column * span, row * span, ...size);
      else whole = false;
    }
  }
  return whole;
}

/** Paint the part in `sight` over a coarse picture of the page. Returns whether all had loaded. */
export function paintTiles(context, sheet, sight, scale, onLoad) {
  const coarsest = sheet.levels - 1;
  const level = Math.min(Math.max(Math.floor(Math.log2(1.2 / scale)), 0), coarsest);
  const levels = [...new Set([coarsest, level])];
  return levels.map((one) => paintLevel(context, sheet, one, sight, onLoad)).every(Boolean);
}

/** Fetch the coarse picture of a page that may be shown next. */
export const fetchAhead = (sheet) => tile(sheet, sheet.levels - 1, 0, 0);
