// The top of the page: what the collection holds, how much of it is labelled, and the tabs.

import { amended, go } from "./address.js";
import { collection, editing } from "./api.js";
import { byId, counted, number } from "./dom.js";

const tabs = [...byId("tabs").children];
const visible = () => tabs.filter(({ hidden }) => !hidden);

export function showHeader() {
  const { images, classes, labelled, pages, preset, editing: state } = collection.summary;
  const parts = [counted(images, "item"), counted(classes, "class", "classes"), preset];
  byId("summary").textContent = parts.join(" · ");
  byId("progress").hidden = !editing() && !labelled;
  byId("labelled").textContent = `${number(labelled)} of ${number(images)} labelled`;
  byId("labelled-share").value = images && labelled / images;
  byId("locked").hidden = state !== "locked";
  byId("saving").hidden = !editing();
  tabs.find(({ dataset }) => dataset.views.includes("pages")).hidden = !pages;
  document.body.dataset.preset = preset;
}

/** Mark the tab of a view. The search tab leads back to the last search. */
export function showPlace(view) {
  const name = view === "page" && !collection.summary.pages ? "images" : view;
  for (const tab of tabs) {
    const current = tab.dataset.views.split(" ").includes(name);
    tab.ariaCurrent = current ? "page" : null;
    if (current) document.title = `${tab.textContent} · shapemover`;
  }
  if (view === "search") tabs[0].href = amended({ hit: null });
}

export const headerKeys = () => [
  ...visible().map((tab, at) => ({
    keys: [String(at + 1)],
    does: tab.textContent,
    minor: true,
    run: () => go(tab.getAttribute("href")),
  })),
  !byId("progress").hidden && {
    keys: ["e"],
    does: "download the labels",
    minor: true,
    run: () => byId("download").click(),
  },
];
