// The keyboard. One list of bindings both runs the keys and shows them, so the two cannot differ.
//
// A binding has `keys`, what it `does`, and `run(event, key)`. It may have `shown`, how to write its
// keys; `typing`, if it works in a text field; and `minor`, if only the full list is to name it.

import { byId, element } from "./dom.js";

const NAMES = {
  ArrowLeft: "←", ArrowRight: "→", ArrowUp: "↑", ArrowDown: "↓",
  Escape: "Esc", PageUp: "PgUp", PageDown: "PgDn", " ": "Space",
};

let present = () => [];

/** Take the bindings from `source()` from now on. Of two for one key, the first holds. */
export function bind(source) {
  present = () => source().filter(Boolean);
}

/** Whether letters are text at the moment, and not commands. */
export const inField = () => document.activeElement?.matches("input, select, .typing *");

function keyOf({ key, code, ctrlKey, metaKey }) {
  // On a keyboard for another script, a letter's key is known by its place.
  const letter = /^[^\0-\x7f]$/u.test(key) && code.match(/^(?:Key|Digit)(.)$/)?.[1];
  const name = letter || key;
  return (ctrlKey || metaKey ? "Ctrl+" : "") + (name.length === 1 ? name.toLowerCase() : name);
}

function usable(bindings) {
  const taken = new Set();
  return bindings.filter(({ keys }) => !taken.has(keys[0]) && keys.map((key) => taken.add(key)));
}

function entry({ keys, shown, does }) {
  const names = shown ?? [NAMES[keys[0]] ?? keys[0].replace(/\b[a-z]$/, (l) => l.toUpperCase())];
  const caps = names.map((name) => element("kbd", {}, name));
  return element("li", {}, element("span", {}, ...caps), does);
}

const active = () => usable(present().filter(({ typing }) => typing || !inField()));

/** Bring the line of keys up to date. */
export function showKeys() {
  const line = document.querySelector("dialog[open] .keys") ?? byId("keys");
  line.replaceChildren(...active().filter(({ minor }) => !minor).map(entry));
}

export function showAllKeys() {
  byId("all-keys").replaceChildren(...usable(present()).map(entry));
  byId("help").showModal();
}

addEventListener("keydown", (event) => {
  if (event.altKey || event.isComposing || event.defaultPrevented || byId("help").open) return;
  const key = keyOf(event);
  const control = event.target.closest?.("a, button, summary");
  if (control && !control.matches(".choice") && (key === "Enter" || key === " ")) return;
  const binding = present().find(({ keys, typing }) => keys.includes(key) && (typing || !inField()));
  if (binding?.run && binding.run(event, key) !== false) event.preventDefault();
  setTimeout(showKeys);
});
addEventListener("keyup", (event) => {
  if (event.key === " " && event.target.matches?.(".choice")) event.preventDefault();
});
for (const type of ["focusin", "focusout"]) addEventListener(type, () => setTimeout(showKeys));
byId("help-open").onclick = showAllKeys;
byId("help-close").onclick = () => byId("help").close();
