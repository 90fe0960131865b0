// Under a field for a label: the labels in use that hold what was typed. Tab takes the first.

import { get, newestOnly } from "./api.js";
import { button, element, isolated } from "./dom.js";

const MOST = 6;

/** Offer labels for `field` in `place`. Returns a function that withdraws the offer. */
export function complete(field, place) {
  const asking = newestOnly();
  let offered = [];

  function offer(labels) {
    offered = labels;
    place.replaceChildren(...labels.map(chip));
  }

  function take(label) {
    field.value = label;
    field.focus();
    field.dispatchEvent(new Event("input"));
  }

  const chip = (label, at) =>
    button(
      { className: "chip", tabIndex: -1, onclick: () => take(label) },
      isolated(label),
      at === 0 && element("kbd", {}, "Tab"),
    );

  field.addEventListener("input", () => {
    const typed = field.value.trim().normalize();
    const found = typed && get("values", { key: "label", containing: typed, limit: MOST });
    asking(found, ({ values = [] }) => offer(values.filter((label) => label !== typed)));
  });
  field.addEventListener("keydown", (event) => {
    if (event.key !== "Tab" || event.shiftKey || !offered.length) return;
    event.preventDefault();
    take(offered[0]);
  });
  return () => {
    asking(null);
    offer([]);
  };
}
