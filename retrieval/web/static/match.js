// The dialog that shows why a hit matches. It is open while the address names a `hit`.

import { amend, here, linkTo } from "./address.js";
import { collection, newestOnly, post } from "./api.js";
import { byId, complain, fullName, pathParts, shortName } from "./dom.js";
import { showKeys } from "./keys.js";
import { ask, itemKeys, placeLink } from "./query.js";

const [dialog, plan, problem] = ["match", "plan", "match-problem"].map(byId);
const drawing = newestOnly();
let shown = null;

export const openMatch = ({ id }) => amend({ hit: id }, { state: "match" });

/** Opening was a step of the history, unless the address came from elsewhere. */
function close() {
  if (history.state === "match") history.back();
  else amend({ hit: null }, { replace: true });
}

/** Show the match between `query` and that one of `hits` which the address names, if any. */
export function showMatch(query, hits) {
  const at = hits.findIndex(({ id }) => String(id) === here().values.hit);
  if (at < 0) return dialog.close();
  const hit = hits[at];
  shown = { hits, at };
  byId("match-title").textContent = hit.label ?? shortName(hit);
  byId("match-path").replaceChildren(...pathParts(fullName(hit)), hit.box ? ` at ${hit.box}` : "");
  byId("match-facts").textContent = facts(hit, hits.length);
  byId("match-class").hidden = hit.label === null;
  byId("match-class").href = linkTo("images", { label: hit.label });
  byId("match-place").href = placeLink(hit);
  byId("match-place").textContent = hit.box || hit.page ? "Its place" : "Its image";
  byId("match-earlier").ariaDisabled = String(at === 0);
  byId("match-later").ariaDisabled = String(at === hits.length - 1);
  problem.hidden = true;
  plan.ariaBusy = "true";
  if (!dialog.open) {
    plan.hidden = true;
    dialog.showModal();
    showKeys();
  }
  drawing(
    post("match", query, { hit: hit.id }),
    (src) => Object.assign(plan, { src, hidden: false, ariaBusy: "false" }),
    (message) => {
      [plan.hidden, problem.hidden] = [true, false];
      complain(problem, message);
    },
  );
}

function facts({ rank, distance, strength }, count) {
  const first = `Hit ${rank} of ${count}, at distance ${distance.toFixed(3)}`;
  if (!strength) return `${first}.`;
  return `${first}, is a ${strength} match. ${collection.summary.strengths[strength]}`;
}

function step(by) {
  const next = shown.hits[shown.at + by];
  if (next) amend({ hit: next.id }, { replace: true });
}

export const matchKeys = () => [
  {
    keys: ["ArrowLeft", "ArrowRight"],
    shown: ["← →"],
    does: "other hits",
    run: (_, key) => step(key === "ArrowLeft" ? -1 : 1),
  },
  ...itemKeys(() => shown.hits[shown.at]),
  { keys: ["Escape"], does: "close", run: close },
];

byId("match-earlier").onclick = () => step(-1);
byId("match-later").onclick = () => step(1);
byId("match-close").onclick = close;
byId("match-search").onclick = () => ask({ image: shown.hits[shown.at].id });
dialog.addEventListener("cancel", (event) => {
  event.preventDefault();
  close();
});
dialog.addEventListener("click", ({ target, clientX: x, clientY: y }) => {
  const { left, top, right, bottom } = dialog.getBoundingClientRect();
  if (target === dialog && (x < left || x > right || y < top || y > bottom)) close();
});
