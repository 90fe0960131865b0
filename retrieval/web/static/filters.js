// The filters of the address, as `--where` takes them. Each is a chip that one click removes.

import { FILTERS, amend, here, only, without } from "./address.js";
import { collection, get, newestOnly } from "./api.js";
import { button, byId, element, isolated } from "./dom.js";

const SUGGESTIONS = 50;
const [form, keys, field] = ["filters", "filter-key", "filter-value"].map(byId);
const suggesting = newestOnly();

export const filtersOf = (values) => only(values, FILTERS);

export const setFilters = (changes) => amend({ ...changes, page: null, hit: null });

const onlyUnlabelled = () => setFilters({ unlabelled: true, label: null });

function chip(kind, value, changes) {
  const title = `Remove the filter ${kind} ${value ?? ""}`.trim();
  return button(
    { className: "chip on", title, ariaLabel: title, onclick: () => setFilters(changes) },
    element("span", {}, `${kind} `, value && element("b", {}, isolated(value))),
    element("span", { ariaHidden: "true" }, "×"),
  );
}

export function showFilters({ label, where, unlabelled }) {
  const chips = [
    label !== undefined && chip("class", label, { label: null }),
    unlabelled && chip("unlabelled", null, { unlabelled: null }),
    ...where.map((condition) => {
      const [key, value] = condition.split(/=(.*)/s);
      return chip(key, value, { where: where.filter((other) => other !== condition) });
    }),
  ].filter(Boolean);
  byId("chips").replaceChildren(...(chips.length ? ["Only", ...chips] : []));
  form.classList.toggle("active", chips.length > 0);
  const { images, labelled, keys: known } = collection.summary;
  byId("only-unlabelled").hidden = Boolean(unlabelled) || labelled === images || !labelled;
  if (String(known) !== String([...keys.options].map(({ value }) => value))) {
    keys.replaceChildren(...known.map((value) => element("option", { value }, value)));
  }
}

function suggest() {
  const asked = { key: keys.value, containing: field.value, limit: SUGGESTIONS };
  suggesting(get("values", asked), ({ values }) =>
    byId("filter-values").replaceChildren(...values.map((value) => element("option", { value }))),
  );
}

function add() {
  const value = field.value.trim();
  if (!value) return;
  field.value = "";
  field.blur();
  const where = [...new Set([...here().values.where, `${keys.value}=${value}`])];
  setFilters(keys.value === "label" ? { label: value, unlabelled: null } : { where });
}

export const filterKeys = () => [
  form.contains(document.activeElement) && { keys: ["Enter"], does: "filter", typing: true },
  { keys: ["/"], does: "filter", minor: true, run: () => field.focus() },
  !byId("only-unlabelled").hidden && { keys: ["v"], does: "only unlabelled", minor: true, run: onlyUnlabelled },
  form.matches(".active") && {
    keys: ["x"],
    does: "clear the filters",
    run: () => setFilters(without(FILTERS)),
  },
];

form.onsubmit = (event) => {
  event.preventDefault();
  add();
};
field.onfocus = keys.onchange = suggest;
field.oninput = ({ inputType }) => {
  const picked = !inputType || inputType === "insertReplacementText"; // from the list
  return picked ? add() : suggest();
};
byId("only-unlabelled").onclick = onlyUnlabelled;
