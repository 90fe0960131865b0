// A cursor among some items, and marks on some of them. Both survive Back and reload.

import { ofThisTab } from "./memory.js";

/** Fires "change" when any chooser's marks or items do. */
export const choosers = new EventTarget();

/** A subclass gives `boxOf(at)`, `paint()`, `focus()` and `reveal()`. Items have an `id`. */
export class Chooser {
  items = [];
  marks = new Set();
  at = 0;
  #scope = null;
  #ownMarks = false;

  /** Hold other items. `scope` names the list, and `marks` stand until the user sets any. */
  hold(items, scope, marks = []) {
    const saved = ofThisTab.get(scope) ?? {};
    const found = items.findIndex(({ id }) => id === saved.id);
    const marked = new Set(saved.marks ?? marks);
    const arrived = scope !== this.#scope;
    [this.items, this.#scope, this.#ownMarks] = [items, scope, Boolean(saved.marks)];
    this.at = found >= 0 ? found : Math.max(Math.min(saved.at ?? 0, items.length - 1), 0);
    this.marks = new Set(items.map(({ id }) => id).filter((id) => marked.has(id)));
    choosers.dispatchEvent(new Event("change"));
    return { arrived, visited: "at" in saved };
  }

  get current() {
    return this.items[this.at];
  }

  get marked() {
    return this.items.filter(({ id }) => this.marks.has(id));
  }

  place(at) {
    this.at = Math.max(Math.min(at, this.items.length - 1), 0);
    this.#save();
  }

  moveTo(at) {
    this.place(at);
    this.focus();
    this.reveal();
  }

  mark(items, on) {
    for (const { id } of items) this.marks[on ? "add" : "delete"](id);
    this.#ownMarks = true;
    this.#save();
    choosers.dispatchEvent(new Event("change"));
  }

  toggle() {
    if (this.current) this.mark([this.current], !this.marks.has(this.current.id));
  }

  /** Mark all from the cursor to `at`. */
  markTo(at) {
    this.mark(this.items.slice(Math.min(this.at, at), Math.max(this.at, at) + 1), true);
  }

  /** The place of the item above (-1) or below (1) the cursor; -1 if there is none. */
  beyond(direction) {
    if (!this.current) return -1;
    const [x, y, width, height] = this.boxOf(this.at);
    let [best, least] = [-1, Infinity];
    this.items.forEach((_, at) => {
      const [left, top, across, down] = this.boxOf(at);
      const ahead = direction * (top + down / 2 - y - height / 2);
      const cost = 3 * ahead + Math.abs(left + across / 2 - x - width / 2);
      if (ahead > (height + down) / 4 && cost < least) [best, least] = [at, cost];
    });
    return best;
  }

  /** The keys that move the cursor. With `marking`, Shift marks what it passes. */
  moves({ marking = false } = {}) {
    const targets = {
      ArrowLeft: () => this.at - 1,
      ArrowRight: () => this.at + 1,
      ArrowUp: () => this.beyond(-1),
      ArrowDown: () => this.beyond(1),
      Home: () => 0,
      End: () => this.items.length - 1,
    };
    const run = (event, key) => {
      if (!this.current) return false;
      const at = targets[key]();
      if (!this.items[at]) return this.moveTo(this.at);
      if (marking && event.shiftKey) this.markTo(at);
      this.moveTo(at);
    };
    return { keys: Object.keys(targets), shown: ["← ↑ ↓ →"], does: "move", run };
  }

  #save() {
    const marks = this.#ownMarks ? [...this.marks] : null;
    ofThisTab.set(this.#scope, { at: this.at, id: this.current?.id, marks });
    this.paint();
  }
}
