// Turning the pages of a long list.

import { amended, go } from "./address.js";
import { aim, byId, number } from "./dom.js";
import { inField } from "./keys.js";

const PAGE = 48;
const [earlier, later] = ["earlier", "later"].map(byId);

const pageOf = ({ page }) => Math.min(Math.max(parseInt(page) || 1, 1), 1e6);

/** What to ask the server for. */
export const stretchOf = (values) => ({ offset: (pageOf(values) - 1) * PAGE, limit: PAGE });

/** Show the links for a list of `total`. Beyond its end, go to its last page and return false. */
export function showPager(values, total) {
  const [page, last] = [pageOf(values), Math.max(Math.ceil(total / PAGE), 1)];
  if (page > last) {
    go(amended({ page: last }), { replace: true });
    return false;
  }
  byId("pager").hidden = last === 1;
  byId("pager-place").textContent = `${number(page)} of ${number(last)}`;
  aim(earlier, page > 1 && amended({ page: page - 1 }));
  aim(later, page < last && amended({ page: page + 1 }));
  return true;
}

/** The keys that follow two links. */
export const turnKeys = (back, forth, does) => ({
  keys: ["PageDown", "PageUp", "n", "p"],
  shown: inField() ? ["PgDn", "PgUp"] : ["N", "P"],
  does,
  run(_, key) {
    const link = (key === "n" || key === "PageDown" ? forth : back).getAttribute("href");
    if (link) go(link);
  },
});

export const pagerKeys = () => !byId("pager").hidden && turnKeys(earlier, later, "next, previous");
