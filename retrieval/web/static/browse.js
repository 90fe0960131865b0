// The views that list the classes, the items, the pages and the clusters.

import { amend, go, here, linkTo } from "./address.js";
import { collection, editing } from "./api.js";
import { aim, byId, card, complain, counted, element, fullName, isolated, number, say, shortName } from "./dom.js";
import { clusterCard } from "./cluster.js";
import { filtersOf } from "./filters.js";
import { Grid } from "./grid.js";
import { load } from "./loading.js";
import { pagerKeys, showPager, stretchOf } from "./pager.js";
import { ask, itemKeys } from "./query.js";
import { selectionKeys } from "./selection.js";

const [range, find, count, start] = ["range", "find", "count", "start"].map(byId);
const grid = new Grid(byId("listing"), ({ id }) => ask({ image: id }));
let listed = null;

/** A view of the list at `path`, whose replies hold it under that name. */
function listing(path, { parts = [], title, asked, face, describe, keys = () => [] }) {
  const empty = () => {
    grid.clear();
    say(range, "");
    byId("medians").hidden = byId("pager").hidden = start.hidden = true;
  };
  const show = (values, reply) => {
    const markable = path === "images" && editing();
    const scope = linkTo(path, values);
    byId("listing").dataset.of = path;
    grid.show(reply[path], (one) => face(one, values), { scope, markable });
    say(range, describe(reply, values));
  };
  return {
    parts: ["browse", ...parts],
    choosers: [grid],
    show(values) {
      byId("title").replaceChildren(...title(values));
      if (document.activeElement !== find) find.value = values.containing ?? "";
      if (document.activeElement !== count) count.value = values.count ?? "";
      if (listed !== path) empty();
      listed = path;
      load(path, { ...asked(values), ...stretchOf(values) }, {
        use: (reply) => showPager(values, reply.total) && show(values, reply),
        busy: empty,
        fail(message) {
          empty();
          complain(range, message);
        },
      });
    },
    keys: () => [
      grid.moves({ marking: path === "images" && editing() }),
      { keys: ["Enter"], does: path === "images" ? "search" : "open", run: () => grid.activate() },
      ...keys(),
      pagerKeys(),
    ],
  };
}

export const classes = listing("classes", {
  parts: ["find"],
  title: () => ["Classes"],
  asked: ({ containing }) => ({ containing }),
  face: ({ label, images, thumbnail, prototypes }) =>
    card({
      picture: (collection.summary.preset === "handwriting" && prototypes[0]?.picture) || thumbnail,
      name: label,
      note: counted(images, "item"),
      description: `${label}: ${counted(images, "item")}, ${counted(prototypes.length, "prototype")}`,
      href: linkTo("images", { label }),
    }),
  describe({ total }, { containing }) {
    if (total) return counted(total, "class", "classes");
    return containing ? "No label holds that text." : "Nothing has a label yet.";
  },
  keys: () => [
    { keys: ["/"], does: "find a class", run: () => find.focus() },
    { keys: ["Enter", "ArrowDown"], does: "to the classes", typing: true, run: () => grid.focus() },
  ],
});

export const images = listing("images", {
  parts: ["filters"],
  title: ({ label }) => (label === undefined ? ["Items"] : ["Class ", isolated(label)]),
  asked: (values) => ({ ...filtersOf(values), inline: true }),
  face: (image) =>
    card({
      picture: image.thumbnail,
      name: image.label,
      note: shortName(image),
      description: `Search from ${fullName(image)}`,
    }),
  describe({ total, prototypes }, values) {
    const cards = prototypes.map((one) => element("li", {}, prototypeCard(one, values.label)));
    byId("prototypes").replaceChildren(...cards);
    byId("medians").hidden = !cards.length;
    start.hidden = values.label === undefined;
    start.textContent = "Search in this class";
    aim(start, linkTo("search", filtersOf(values)));
    return counted(total, "item");
  },
  keys: () => [
    ...selectionKeys(grid),
    ...itemKeys(() => grid.current).map((one) => ({ ...one, minor: one.keys[0] !== "o" })),
  ],
});

export const pages = listing("pages", {
  parts: ["filters"],
  title: () => ["Pages"],
  asked: filtersOf,
  face: (sheet, values) =>
    card({
      picture: sheet.thumbnail,
      name: shortName(sheet),
      note: `${counted(sheet.items, "item")}, ${number(sheet.labelled)} labelled`,
      description: fullName(sheet),
      href: linkTo("page", { id: sheet.id, ...filtersOf(values) }),
    }),
  describe: ({ total }) => counted(total, "page"),
});

export const clusters = listing("clusters", {
  parts: ["counting"],
  title: () => ["Clusters"],
  asked: (values) => ({ count: values.count }),
  face: (one, values) => clusterCard(one, values.count),
  describe({ total, named, unnamed }, values) {
    const { images: all, labelled } = collection.summary;
    start.hidden = !editing() || (unnamed === null && labelled === all);
    if (unnamed === null) {
      start.textContent = `Label the other ${counted(all - labelled, "item")}`;
      aim(start, linkTo("images", { unlabelled: true }));
    } else {
      start.textContent = named ? "Go on naming" : "Start naming";
      aim(start, linkTo("cluster", { with: unnamed, count: values.count }));
    }
    const advice = collection.summary.editing === "off" ? " To name them, serve with --edit." : "";
    return `${counted(total, "cluster")} of like items, ${number(named)} named.${advice}`;
  },
  keys: () => [
    !start.hidden && {
      keys: ["g"],
      does: start.textContent.toLowerCase(),
      run: () => go(start.getAttribute("href")),
    },
    { keys: ["/"], does: "how many", minor: true, run: () => count.focus() },
    document.activeElement === count && { keys: ["Enter"], does: "find them", typing: true, run: () => count.blur() },
  ],
});

function prototypeCard({ picture, number: prototype, members }, of) {
  const [name, note] = [`Prototype ${prototype}`, counted(members, "item")];
  const description = `${name}, which stands for ${note}. Search from it.`;
  return card({ picture, name, note, description, href: linkTo("search", { prototype, of }) });
}

find.oninput = () => amend({ containing: find.value || null, page: null }, { replace: true });
count.onchange = () => {
  if (count.reportValidity()) go(linkTo(here().view, { count: count.value || null }));
};
