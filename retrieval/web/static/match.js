// The dialog that shows why a hit matches. It fires "ask" when a hit is to become the query.

import { newestOnly, parameters, post } from "./api.js";
import { byId, fileName, pathParts, sentence } from "./dom.js";

const [dialog, plan, problem] = ["match", "plan", "match-problem"].map(byId);
const drawing = newestOnly();
let shown = null;

/** Show the transport plan from `query` to the hit at position `at`. */
export function showMatch(query, hits, at) {
  const hit = hits[at];
  if (!hit) return;
  shown = { query, hits, at };
  byId("match-thumbnail").src = hit.thumbnail;
  byId("match-title").textContent = hit.label ?? fileName(hit.path);
  byId("match-path").replaceChildren(...pathParts(hit.path), hit.page ? `, page ${hit.page}` : "", hit.box ? ` at ${hit.box}` : "");
  byId("match-facts").textContent = facts(hit, hits.length);
  byId("match-class").hidden = hit.label === null;
  byId("match-class").href = `#images?${parameters({ label: hit.label })}`;
  byId("match-earlier").ariaDisabled = String(at === 0);
  byId("match-later").ariaDisabled = String(at === hits.length - 1);
  problem.hidden = true;
  plan.ariaBusy = "true";
  if (!dialog.open) {
    plan.hidden = true;
    dialog.showModal();
  }
  drawing(
    post("match", query, { hit: hit.id }),
    (src) => Object.assign(plan, { src, hidden: false, ariaBusy: "false" }),
    (message) => {
      plan.hidden = true;
      Object.assign(problem, { textContent: sentence(message), hidden: false });
    },
  );
}

export const closeMatch = () => dialog.close();

function facts({ rank, distance, percentile, strength }, count) {
  const first = `Hit ${rank} of ${count}, at distance ${distance.toFixed(3)}.`;
  if (percentile === null) return first;
  const share = `${Math.round(percentile)}% of this collection's images`;
  return `${first} A ${strength} match: ${share} have a closer neighbour.`;
}

const step = (by) => showMatch(shown.query, shown.hits, shown.at + by);

byId("match-earlier").onclick = () => step(-1);
byId("match-later").onclick = () => step(1);
byId("match-close").onclick = byId("match-class").onclick = closeMatch;
byId("match-search").onclick = () => {
  closeMatch();
  dialog.dispatchEvent(new CustomEvent("ask", { detail: shown.hits[shown.at] }));
};
dialog.addEventListener("keydown", ({ key }) => {
  if (key === "ArrowLeft" || key === "ArrowRight") step(key === "ArrowLeft" ? -1 : 1);
});
dialog.addEventListener("click", ({ target, clientX: x, clientY: y }) => {
  const { left, top, right, bottom } = dialog.getBoundingClientRect();
  if (target === dialog && (x < left || x > right || y < top || y > bottom)) closeMatch();
});
