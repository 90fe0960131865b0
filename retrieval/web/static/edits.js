// Edits go to the server one at a time, in order. None is called saved before the server says so.

import { go } from "./address.js";
import { ApiError, STALE, adopt, collection, request } from "./api.js";
import { button, byId, counted, element, isolated, sentence } from "./dom.js";
import { showKeys } from "./keys.js";
import { ofThisTab } from "./memory.js";

const [GONE, BUSY] = [410, 423];
const RETRY_MS = 500;
const KEPT = 500;

let line = Promise.resolve();
let waiting = 0;

const undoable = () => ofThisTab.get("edits") ?? [];

function keep(edits) {
  ofThisTab.set("edits", edits.slice(-KEPT));
  byId("undo-edit").disabled = !edits.length;
}

function report(state, ...parts) {
  byId("saved").replaceChildren(...parts);
  byId("saved").dataset.state = state;
}

/** Words about an edit, and the label that they end in, as nodes. */
const told = ({ words, label }) => (label ? [`${words} “`, isolated(label), "”"] : [words]);

async function send(path, values, body) {
  const headers = { "Content-Type": "application/json" };
  for (;;) {
    try {
      return await request(`edits/${path}`, values, { method: "POST", headers, body });
    } catch (error) {
      if (error.status !== BUSY) throw error;
      const unsaved = counted(waiting, "edit");
      report("waiting", `Waiting for another program to finish with the index: ${unsaved} not saved`);
      await new Promise((done) => setTimeout(done, RETRY_MS));
    }
  }
}

/** Queue some work. Its failure stays on show until the user has dealt with it. */
function queue(about, work) {
  waiting++;
  report("saving", "Saving…");
  line = line.then(async () => {
    try {
      await work();
    } catch (error) {
      if (!(error instanceof ApiError)) console.error(error);
      report("failed");
      showFailure(about, error, () => queue(about, work));
    }
    if (--waiting) report("saving", "Saving…");
  });
}

function showFailure(about, { message, status }, again) {
  const retry = () => {
    notice.remove();
    again();
  };
  const notice = element(
    "li",
    { className: "row" },
    element("span", {}, "Not confirmed: ", ...told(about), `. ${sentence(message)}`),
    status !== STALE && button({ className: "retry", onclick: retry }, "Try again"),
    button({ onclick: () => notice.remove() }, "Discard"),
  );
  byId("failures").append(notice);
  showKeys();
}

export function failureKeys() {
  const buttons = [...byId("failures").querySelectorAll(".retry")];
  const run = () => buttons.forEach((one) => one.click());
  return buttons.length ? [{ keys: ["Ctrl+Enter"], does: "try again", typing: true, run }] : [];
}

function edit(path, body, about) {
  const { identity } = collection.summary;
  queue(about, async () => {
    const reply = await send(path, { identity }, JSON.stringify(body));
    keep([...undoable(), { ...about, edit: reply.edit, identity }]);
    report("saved", "Saved: ", ...told(about));
    adopt(reply.index);
  });
}

/** Give `ids` a label or none, and `strays` none. An undo goes `back` to that link, if given. */
export function relabel(ids, label, { strays = [], back = null } = {}) {
  const items = counted(ids.length || strays.length, "item");
  const given = ids.length ? label : null;
  const words = given ? `${items} as` : `${items} without a label`;
  edit("label", { ids, label, strays }, { words, label: given, back });
}

export function dismiss(ids, check) {
  edit("dismiss", { ids, check }, { words: "a finding dismissed" });
}

/** Take back this tab's last edit, once those before it are saved. */
export function undo() {
  queue({ words: "an undo" }, async () => {
    const last = undoable().at(-1);
    if (!last) return report("idle", "There is nothing to undo");
    const { edit: name, identity, back } = last;
    const reply = await send("undo", { edit: name, identity }).catch((error) => {
      if (error.status !== GONE && error.status !== STALE) throw error;
    });
    keep(undoable().slice(0, -1));
    if (!reply) return report("idle", "It is too late to undo ", ...told(last));
    const kept = reply.kept ? `, except ${counted(reply.kept, "item")} edited since` : "";
    report("saved", "Undone: ", ...told(last), kept);
    if (back) go(back);
    adopt(reply.index);
  });
}

keep(undoable());
byId("undo-edit").onclick = undo;
addEventListener("beforeunload", (event) => {
  if (waiting || byId("failures").children.length) event.preventDefault();
});
