// The query that an address names, and the links that name one.

import { FILTERS, QUERY, amended, go, here, linkTo, only, parameters, without } from "./address.js";
import { ApiError, collection, get } from "./api.js";
import { fullName } from "./dom.js";
import { decode, fileOf } from "./strokes.js";
import { keepUpload, keptUpload } from "./uploads.js";

const searching = () => ["search", "page"].includes(here().view);

/** A name for the query alone, which is the same however many hits are shown. */
export const nameOf = (values) =>
  String(parameters({ ...only(values, QUERY), k: null, hit: null }));

/** The link to the search view with a query. The filters of a search stay. */
export const searchLink = (query) =>
  linkTo("search", { ...(searching() && only(here().values, FILTERS)), ...query });

/** Search from an item or a box. Beside a page, the page stays. */
export function ask(query) {
  go(here().view === "page" ? amended({ ...without(QUERY), ...query }) : searchLink(query));
}

export async function askFile(file) {
  go(searchLink({ file: await keepUpload(file, collection.summary?.max_upload_bytes ?? 0) }));
}

/** The link to an item's place on its page. The present search goes along. */
export function placeLink({ id }) {
  const search = searching() && only(here().values, [...QUERY, ...FILTERS]);
  return linkTo("page", { id, at: id, ...search, hit: null });
}

/** The keys that lead from the item that `current()` gives to other views. */
export function itemKeys(current) {
  const withItem = (use) => () => current() && use(current());
  const cluster = ({ id }) => go(linkTo("cluster", { with: id }));
  return [
    { keys: ["s"], does: "search from it", run: withItem(({ id }) => ask({ image: id })) },
    {
      keys: ["o"],
      does: collection.summary.pages ? "its place" : "its image",
      run: withItem((item) => go(placeLink(item))),
    },
    { keys: ["c"], does: "its cluster", minor: true, run: withItem(cluster) },
  ];
}

const cropOf = (id, box) => `/api/pages/${parseInt(id)}/crop?${parameters({ box })}`;

async function uploaded(name) {
  const { caption, size, content } = (await keptUpload(name)) ?? {};
  const limit = collection.summary.max_upload_bytes;
  if (size === undefined) throw new ApiError("this browser does not hold that file: choose it again");
  if (size > limit) throw new ApiError(`the image is larger than ${limit / 2 ** 20} MB`);
  if (!content?.byteLength) throw new ApiError(content ? "the file is empty" : "the file cannot be read");
  return { body: content, caption };
}

async function prototypeOf(label, number) {
  const { prototypes, revision } = await get("images", { label, limit: 1 });
  const found = prototypes[number - 1];
  if (!found) throw new ApiError("that class has no such prototype now");
  const caption = `Prototype ${number} of ${label}`;
  return { values: { prototype: found.id, revision }, caption, picture: found.picture };
}

/** The `values` or `body` to post, with any `caption`, `picture` and `item`; null for no query. */
export async function queryOf({ image, prototype, of, drawing, file, on, box }) {
  if (image) {
    const item = await get(`images/${parseInt(image)}`);
    const picture = item.box ? cropOf(item.id, item.box.join()) : item.thumbnail;
    return { values: { image }, caption: fullName(item), picture, item };
  }
  if (on) return { values: { on, box }, caption: "A box on a page", picture: cropOf(on, box) };
  if (prototype) return prototypeOf(of, prototype);
  if (file) return uploaded(file);
  const strokes = decode(drawing);
  return strokes.length ? { body: fileOf(strokes, collection.summary.ink) } : null;
}
