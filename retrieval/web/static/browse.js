// The views that page through the classes, and through the images of one class or of all.

import { get, newestOnly, parameters } from "./api.js";
import { byId, card, counted, element, fileName, number, say, sentence } from "./dom.js";
import { askImage, askPrototype, setLabel } from "./search.js";

const PAGE = 48;
const [listing, range, find] = ["listing", "range", "find"].map(byId);
const loading = newestOnly();

const address = (view, values) => `#${view}?${parameters(values)}`;

/** Show the page of "classes" or "images" that the `values` of an address name. */
export function browse(view, values) {
  const page = Math.max(parseInt(values.get("page")) || 1, 1);
  const label = view === "images" ? values.get("label") : null;
  const containing = view === "classes" ? values.get("containing") : null;
  const title = label === null ? ["All images"] : ["Class ", element("bdi", {}, label)];
  byId("title").replaceChildren(...(view === "classes" ? ["Classes"] : title));
  find.hidden = view !== "classes";
  find.value = containing ?? "";
  byId("within").hidden = label === null;
  byId("within").onclick = () => {
    setLabel(label);
    location.hash = "search";
  };
  loading(
    get(view, { label, containing, offset: (page - 1) * PAGE, limit: PAGE }),
    (reply) => {
      const last = Math.max(Math.ceil(reply.total / PAGE), 1);
      const at = (page) => address(view, { label, containing, page });
      if (page > last) return location.replace(at(last));
      show(reply, label);
      showPages(page, last, at);
      say(range, view === "classes" ? ofClasses(reply, containing) : counted(reply.total, "image"));
    },
    (message) => {
      show({}, label);
      showPages(1, 1, () => "");
      say(range, sentence(message), { failed: true });
    },
  );
}

function ofClasses({ total }, containing) {
  if (total) return counted(total, "class", "classes");
  return containing ? "No label holds that text." : "The images of this collection have no labels.";
}

function show({ classes = [], images = [], prototypes = [] }, label) {
  const cards = [...classes.map(classCard), ...images.map((one) => imageCard(one, label))];
  listing.replaceChildren(...cards);
  byId("prototypes").replaceChildren(...prototypes.map((one) => prototypeCard(one, label)));
  byId("medians").hidden = !prototypes.length;
}

function showPages(page, last, at) {
  byId("pages").hidden = last === 1;
  byId("page").textContent = `Page ${number(page)} of ${number(last)}`;
  for (const [id, target] of [["earlier", page - 1], ["later", page + 1]]) {
    const link = byId(id);
    link.ariaDisabled = String(target < 1 || target > last);
    link.href = at(Math.min(Math.max(target, 1), last));
  }
}

function classCard({ label, images, thumbnail, prototypes }) {
  const note = counted(images, "image");
  return card({
    picture: prototypes[0]?.picture ?? thumbnail,
    name: label,
    note,
    description: `${label}: ${note}, ${counted(prototypes.length, "prototype")}`,
    action: address("images", { label }),
  });
}

function imageCard(image, label) {
  return card({
    picture: image.thumbnail,
    name: label === null ? image.label : null,
    note: fileName(image.path),
    description: `Search from ${image.path}`,
    action: () => askImage(image),
  });
}

function prototypeCard(prototype, label) {
  const [name, note] = [`Prototype ${prototype.number}`, counted(prototype.members, "image")];
  return card({
    picture: prototype.picture,
    name,
    note,
    description: `${name}, which stands for ${note}. Search from it.`,
    action: () => askPrototype(prototype, label),
  });
}

find.addEventListener("input", () => {
  const values = { containing: find.value || null };
  history.replaceState(null, "", address("classes", values));
  browse("classes", parameters(values));
});
