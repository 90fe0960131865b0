// The bar that labels whatever is selected: hits, listed items, or boxes on a page.

import { editing } from "./api.js";
import { choosers } from "./chooser.js";
import { complete } from "./completion.js";
import { byId, number } from "./dom.js";
import { relabel } from "./edits.js";

const [bar, field] = ["selection", "selection-label"].map(byId);
const withdraw = complete(field, byId("selection-offers"));
let inView = [];
let returnTo = null;

/** An item that stands for several has their `ids`. */
const selected = () => [
  ...new Set(inView.flatMap(({ marked }) => marked.flatMap(({ id, ids }) => ids ?? id))),
];

function show() {
  const count = editing() ? selected().length : 0;
  bar.hidden = !count;
  byId("selection-count").textContent = `${number(count)} selected`;
}

/** The choosers whose marks are the selection from now on. */
export function selectAmong(present) {
  inView = present;
  show();
}

function clear() {
  const wasInBar = bar.contains(document.activeElement);
  for (const chooser of inView) chooser.mark(chooser.marked, false);
  withdraw();
  if (wasInBar) (inView.includes(returnTo) ? returnTo : inView[0]).focus();
}

function apply(label) {
  if (selected().length) relabel(selected(), label);
  clear();
}

/** The keys that select in `chooser` and label the selection. */
export function selectionKeys(chooser, { several = true } = {}) {
  if (!editing()) return [];
  if (document.activeElement === field) {
    return [
      { keys: ["Enter"], does: "label them", typing: true },
      { keys: ["Escape"], does: "cancel", typing: true, run: clear },
    ];
  }
  const withSome = (run) => () => {
    if (!selected().length) chooser.toggle();
    returnTo = chooser;
    run();
  };
  const wanted = () => chooser.items.filter((item) => item.wanted !== false);
  const ask = () => {
    field.focus();
    field.select(); // the last label stays, so L and Enter give it again
  };
  const selecting = [
    { keys: [" "], does: "select", run: () => chooser.toggle() },
    { keys: ["Shift"], shown: ["Shift", "← →"], does: "select a run", minor: true },
    { keys: ["a"], does: "select all", run: () => chooser.mark(wanted(), true) },
  ];
  return [
    ...(several ? selecting : []),
    { keys: ["l"], does: "label", run: withSome(ask) },
    { keys: ["Delete"], does: "remove the label", minor: true, run: withSome(() => apply(null)) },
    !bar.hidden && { keys: ["Escape"], does: "select none", run: clear },
  ];
}

choosers.addEventListener("change", show);
bar.onsubmit = (event) => {
  event.preventDefault();
  if (field.value.trim()) apply(field.value.trim());
  else field.focus();
};
byId("selection-remove").onclick = () => apply(null);
byId("selection-clear").onclick = clear;
