// One cluster: take out its strays, type its name, and Enter goes on to the next without one.

import { go, here, linkTo } from "./address.js";
import { collection, editing, get } from "./api.js";
import { choosers } from "./chooser.js";
import { complete } from "./completion.js";
import { aim, byId, card, complain, counted, element, fill, fullName, number, say } from "./dom.js";
import { relabel, undo } from "./edits.js";
import { Grid } from "./grid.js";
import { inField, showKeys } from "./keys.js";
import { load } from "./loading.js";
import { turnKeys } from "./pager.js";
import { ask, itemKeys } from "./query.js";

const FETCHED_AHEAD = 60; // thumbnails of the next cluster

const [field, facts, earlier, later] = ["name", "cluster-facts", "cluster-earlier", "cluster-later"].map(byId);
const withdraw = complete(field, byId("name-offers"));
const members = new Grid(byId("members"), ({ id }) => (editing() ? members.toggle() : ask({ image: id })));
let [asked, shown, typed] = [null, null, false];

const clusterLink = (id, count) => linkTo("cluster", { with: id, count });

export function clusterCard({ id, number: place, size, label, named, thumbnail }, count) {
  return card({
    picture: thumbnail,
    name: named ? label : null,
    note: counted(size, "item"),
    description: `Cluster ${place}: ${named ? label : "no name yet"}, ${counted(size, "item")}`,
    href: clusterLink(id, count),
    classes: named ? "named" : "",
  });
}

function memberCard(member) {
  const { label, thumbnail: picture } = member;
  return card({ picture, name: label, description: `${fullName(member)}: ${label ?? "no label"}` });
}

/** Marked members are strays. At first those are the ones that someone has set apart already. */
function show(reply, { count }) {
  const { cluster: own, clusters: around, total, named } = (shown = reply);
  const apart = ({ label }) => label !== own.label && (label !== null || own.named);
  const marks = editing() ? reply.members.filter(apart).map(({ id }) => id) : [];
  const scope = `${clusterLink(own.id, count)} ${collection.summary.identity}`;
  members.show(reply.members, memberCard, { scope, markable: editing(), marks });
  members.list.ariaBusy = "false";
  byId("cluster-title").textContent = `Cluster ${number(own.number)} of ${number(total)}`;
  say(facts, `${counted(own.size, "item")}, the most typical first · ${counted(named, "cluster")} named`);
  const beside = (by) => around.find((one) => one.number === own.number + by);
  aim(earlier, beside(-1) && clusterLink(beside(-1).id, count));
  aim(later, beside(1) && clusterLink(beside(1).id, count));
  const cards = around.map((one) =>
    Object.assign(clusterCard(one, count), { ariaCurrent: String(one.id === own.id), tabIndex: -1 }),
  );
  fill(byId("around"), cards.map((one) => element("li", {}, one)));
  if (!typed && field.value !== (own.label ?? "")) {
    field.value = own.label ?? "";
    if (document.activeElement === field) field.select();
  }
  showPlan();
  showKeys();
}

async function fetchAhead({ unnamed }, { count }) {
  const next = unnamed && (await get(`clusters/${unnamed}`, { count }).catch(() => null));
  for (const { thumbnail: src } of next?.members?.slice(0, FETCHED_AHEAD) ?? []) {
    element("img", { fetchPriority: "low", src });
  }
}

const kept = () => members.items.filter(({ id }) => !members.marks.has(id));

/** Say on the button what Enter will do. */
function showPlan() {
  const name = field.value.trim();
  const others = kept().filter(({ label }) => name && label !== null && label !== name).length;
  const out = members.marks.size;
  byId("name-apply").textContent = `Label ${number(kept().length)}`;
  byId("name-plan").textContent = [
    out && `${number(out)} taken out`,
    others && `replaces ${counted(others, "label")}`,
  ].filter(Boolean).join(", ");
}

function focusField() {
  members.list.classList.add("typing");
  field.focus({ preventScroll: true });
  field.select();
}

/** A stray loses the name that it had from this cluster, and keeps any other label. */
function apply() {
  const name = field.value.trim();
  if (!shown || !name) return focusField();
  const { cluster: own } = shown;
  const strays = members.marked.filter(({ label }) => own.named && label === own.label);
  const ids = kept().map(({ id }) => id);
  if (ids.length + strays.length) {
    relabel(ids, name, { strays: strays.map(({ id }) => id), back: location.hash });
  }
  goOn();
}

/** Go to the next cluster without a name, or to the list if there is none. */
function goOn() {
  const [{ unnamed }, { count }] = [shown, here().values];
  go(unnamed === null ? linkTo("clusters", { count }) : clusterLink(unnamed, count));
}

/** Among the members, letters still go to the name, unless Escape has made them commands. */
function toMembers({ typing }) {
  members.list.classList.toggle("typing", typing);
  members.moveTo(members.at);
}

function namingKeys() {
  const moves = members.moves({ marking: true });
  const upOrOut = (event, key) =>
    key === "ArrowUp" && members.beyond(-1) < 0 ? focusField() : moves.run(event, key);
  const inMembers = [
    { ...moves, run: upOrOut },
    { keys: [" "], does: "take out, put back", run: () => members.toggle() },
    { keys: ["Shift"], shown: ["Shift", "End"], does: "take out from here on" },
  ];
  const down = { keys: ["ArrowDown"], does: "take out strays", run: () => toMembers({ typing: true }) };
  const whileTyping = [
    { ...turnKeys(earlier, later, "next, previous"), keys: ["PageDown", "PageUp"] },
    { keys: ["Ctrl+z"], does: "undo", run: () => (typed && field.value ? false : undo()) },
    { keys: ["Escape"], does: "other keys", run: () => toMembers({ typing: false }) },
  ];
  return [
    shown && !field.value.trim()
      ? { keys: ["Enter"], does: "skip it", run: goOn }
      : { keys: ["Enter"], does: "name it and go on", run: apply },
    ...(document.activeElement === field ? [down] : inMembers),
    ...(inField() ? whileTyping : [{ keys: ["l", "Escape"], does: "type the name", run: focusField }]),
  ].map((binding) => ({ ...binding, typing: true }));
}

export const cluster = {
  parts: ["cluster"],
  choosers: [],
  show(values, { arrived }) {
    byId("naming").hidden = !editing();
    if (!editing()) members.list.classList.remove("typing");
    const link = clusterLink(values.with, values.count);
    const moved = arrived || link !== asked;
    if (moved) {
      [asked, shown, typed, field.value] = [link, null, false, ""];
      withdraw();
      members.list.ariaBusy = "true";
      if (editing()) focusField();
    }
    const empty = () => {
      shown = null;
      members.clear();
      byId("around").replaceChildren();
    };
    load(`clusters/${parseInt(values.with)}`, { count: values.count }, {
      use(reply) {
        const first = shown === null;
        show(reply, values);
        if (first) fetchAhead(reply, values);
      },
      busy: empty,
      fail(message) {
        empty();
        complain(facts, message);
      },
    });
  },
  keys: () => [
    ...(editing() ? namingKeys() : [members.moves()]),
    turnKeys(earlier, later, "next, previous"),
    ...itemKeys(() => members.current),
  ],
};

choosers.addEventListener("change", showPlan);
field.addEventListener("input", () => {
  typed = true;
  showPlan();
});
field.addEventListener("focus", () => members.list.classList.add("typing"));
members.list.addEventListener("keydown", ({ key, ctrlKey, metaKey }) => {
  const writes = /^(\S|Backspace|Dead|Process)$/u.test(key) && !ctrlKey && !metaKey;
  if (!writes || !inField()) return;
  field.focus({ preventScroll: true }); // the key then takes effect there
  if (!typed) field.select();
});
byId("name-apply").onclick = apply;
