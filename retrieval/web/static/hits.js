// The hits of the query that the address names. They stand beside the pad, or beside a page.

import { amend, here, linkTo } from "./address.js";
import { collection, editing, newestOnly, post } from "./api.js";
import { button, byId, card, complain, counted, element, fullName, isolated, say, shortName } from "./dom.js";
import { filtersOf, setFilters } from "./filters.js";
import { Grid } from "./grid.js";
import { openMatch, showMatch } from "./match.js";
import { itemKeys, nameOf, queryOf } from "./query.js";
import { selectionKeys } from "./selection.js";

const FIRST_HITS = 12;
const MOST_HITS = 192;

const status = byId("status");
const [reading, searching] = [newestOnly(), newestOnly()];
let asked = { name: null, query: null };
let shown = { name: null, query: null, found: [] };

export const hits = new Grid(byId("hits"), (hit) => (hit.rank ? openMatch(hit) : hits.toggle()));

const countOf = ({ k }) => Math.min(Math.max(parseInt(k) || FIRST_HITS, 1), MOST_HITS);
/** An item that was searched from is listed first, to be labelled with its hits. */
const itselfIn = (query) => (editing() && query?.item ? [query.item] : []);
const more = () => amend({ k: 2 * countOf(here().values) }, { replace: true });

/** Search, unless the hits are on show already. `onQuery` is given the query, or null. */
export function showHits(values, onQuery) {
  const [k, filters, { revision }] = [countOf(values), filtersOf(values), collection.summary];
  const scope = linkTo(`hits/${nameOf(values)}`, filters);
  const [queryName, name] = [[nameOf(values), revision].join(), [scope, k, revision, editing()].join()];
  if (queryName !== asked.name) asked = { name: queryName, query: queryOf(values) };
  const { query } = asked;
  reading(query, onQuery, () => onQuery(null));
  if (name === shown.name) {
    searching(null);
    hits.list.ariaBusy = "false";
    return followMatch();
  }
  hits.list.ariaBusy = "true";
  if (values.on && scope !== shown.scope) say(status, "Reading the box…");
  const search = (one) => one && post("search", one, { k: k - itselfIn(one).length || 1, ...filters, inline: true });
  searching(
    Promise.all([query, query.then(search)]),
    ([one, results]) => {
      show({ name, scope, query: one, found: results?.hits ?? [] }, results?.classes, values.label);
      byId("more").hidden = hits.items.length < k || k >= MOST_HITS;
      byId("nothing").hidden = one !== null;
      say(status, results ? verdict(results) : "");
    },
    (message) => {
      asked = { name: null, query: null };
      show({ name: null, scope: "nothing", query: null, found: [] });
      byId("nothing").hidden = byId("more").hidden = true;
      complain(status, message);
    },
  );
}

function show(state, classes = [], label = null) {
  const { scope, query, found } = (shown = state);
  hits.show([...itselfIn(query), ...found], hitCard, { scope, markable: editing() });
  hits.list.ariaBusy = "false";
  const chips = classes.map((near) => classChip(near, label));
  byId("nearest").replaceChildren(...(chips.length ? ["Looks like", ...chips] : []));
  explain(found[0]?.strength);
  followMatch();
}

/** The cursor follows the hit whose match is shown. */
function followMatch() {
  const at = hits.items.findIndex(({ id }) => String(id) === here().values.hit);
  if (at >= 0) hits.place(at);
  showMatch(shown.query, shown.found);
}

function verdict({ hits: found, milliseconds }) {
  if (!found.length) return "There is no other item to compare with.";
  if (found[0].strength === "weak") return "Even the nearest is a weak match.";
  return `${counted(found.length, "hit")} in ${milliseconds.toFixed(1)} ms`;
}

const badge = (strength) => element("span", { className: `badge ${strength}` }, strength);

function explain(first) {
  const rows = Object.entries(collection.summary.strengths).flatMap(([strength, meaning]) => [
    element("dt", {}, badge(strength)),
    element("dd", {}, meaning),
  ]);
  byId("strengths").replaceChildren(...rows);
  byId("strengths").hidden = !first;
}

function hitCard(hit) {
  const { rank, strength, label, thumbnail: picture } = hit;
  const name = label ?? shortName(hit);
  const classes = `${label === null ? "unlabelled" : ""} ${strength === "weak" ? "weak" : ""}`;
  if (!rank) {
    const description = `The query: ${name}`;
    return card({ picture, name, note: "the query", description, classes: `${classes} own` });
  }
  const note = hit.distance.toFixed(3);
  const facts = [name, `distance ${note}`, strength].filter(Boolean).join(", ");
  const description = `${rank}. ${facts}: ${fullName(hit)}`;
  return card({ picture, name, note, extra: strength && badge(strength), description, classes });
}

function classChip({ label, distance }, chosen) {
  return button(
    {
      className: "chip",
      title: `${distance.toFixed(3)} from its nearest prototype. Search only this class.`,
      ariaPressed: String(label === chosen),
      onclick: () => setFilters({ label: label === chosen ? null : label, unlabelled: null }),
    },
    isolated(label),
  );
}

export const hitKeys = () =>
  hits.items.length
    ? [
        hits.moves({ marking: editing() }),
        { keys: ["Enter"], does: "why it matches", run: () => hits.activate() },
        ...selectionKeys(hits),
        ...itemKeys(() => hits.current),
        !byId("more").hidden && { keys: ["m"], does: "more", run: more },
      ]
    : [];

byId("more").onclick = more;
byId("match").addEventListener("close", () => hits.list.checkVisibility() && hits.focus());
