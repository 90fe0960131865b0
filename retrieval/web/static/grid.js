// A list of cards that the arrow keys move through.

import { collection } from "./api.js";
import { Chooser } from "./chooser.js";
import { element } from "./dom.js";

export class Grid extends Chooser {
  #faces = [];
  #markable = false;
  #drawn = null;

  /** `open(item)` is called when a card that is no link is clicked. */
  constructor(list, open) {
    super();
    [this.list, this.open] = [list, open];
    list.addEventListener("click", (event) => this.#click(event));
  }

  /** Show `items`, each by `face(item)`. In a new list, the cursor starts at `first`. */
  show(items, face, { scope, markable = false, marks = [], first = 0 }) {
    const { activeElement: focused } = document;
    const free = focused === document.body || this.list.contains(focused) || !focused.offsetParent;
    const { arrived, visited } = this.hold(items, scope, marks);
    if (arrived && !visited && first > 0) this.at = first;
    // A revision that leaves the list as it is must not take a card from under a pressed button.
    // The same thumbnail may come as an address or as its content.
    const facts = [collection.summary.identity, scope, markable, items];
    const drawn = JSON.stringify(facts, (key, value) => (key === "thumbnail" ? null : value));
    const changed = drawn !== this.#drawn;
    if (changed) {
      [this.#faces, this.#markable, this.#drawn] = [items.map(face), markable, drawn];
      const tick = () => markable && element("span", { className: "tick", title: "Select" });
      this.list.replaceChildren(...this.#faces.map((one) => element("li", {}, one, tick())));
      for (const one of this.#faces) one.classList.add("choice");
    }
    if (this.at) this.place(this.at);
    this.paint();
    if (free && (changed || !this.list.contains(focused))) this.focus();
    if (arrived && this.at) this.reveal();
  }

  clear() {
    this.show([], () => {}, { scope: "nothing" });
  }

  /** Do what a click on the card at the cursor does. */
  activate() {
    if (!this.current) return false;
    this.#faces[this.at].click();
  }

  paint() {
    this.#faces.forEach((face, at) => {
      const marked = this.marks.has(this.items[at].id);
      face.tabIndex = at === this.at ? 0 : -1;
      face.parentNode.classList.toggle("marked", marked);
      if (this.#markable) face.ariaPressed = String(marked);
    });
  }

  focus() {
    this.#faces[this.at]?.focus({ preventScroll: true });
  }

  reveal() {
    this.#faces[this.at]?.scrollIntoView({ block: "nearest" });
  }

  boxOf(at) {
    const { left, top, width, height } = this.#faces[at].parentNode.getBoundingClientRect();
    return [left, top, width, height];
  }

  #click(event) {
    const at = this.#faces.findIndex((face) => face.parentNode.contains(event.target));
    if (at < 0) return;
    if (this.#markable && event.shiftKey) this.markTo(at);
    this.place(at);
    if (this.#faces[at].href) return;
    this.focus();
    if (this.#markable && event.shiftKey) return;
    const ticked = event.target.matches(".tick") || event.ctrlKey || event.metaKey;
    if (this.#markable && ticked) this.toggle();
    else this.open?.(this.current);
  }
}
