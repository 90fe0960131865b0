// Loading what a view shows. While the server works on it, its progress is shown instead.

import { address } from "./address.js";
import { get, newestOnly } from "./api.js";
import { byId, number } from "./dom.js";

const POLL_MS = 250;
const loading = newestOnly();
let poll = null;

function stop() {
  clearTimeout(poll);
  loading(null);
}

/** Get a reply for `use`, unless another is asked for first. `busy` is called while it is made. */
export function load(path, values, { use, fail, busy }) {
  stop();
  const finish = (next) => (outcome) => {
    byId("working").hidden = true;
    next(outcome);
  };
  const onReply = (reply) => {
    if (!reply.stage) return finish(use)(reply);
    const { stage, done, total } = reply;
    busy?.();
    byId("working").hidden = false;
    byId("stage-name").textContent = total ? `${stage}: ${number(done)} of ${number(total)}` : stage;
    if (total) byId("stage-share").value = done / total;
    else byId("stage-share").removeAttribute("value");
    poll = setTimeout(() => load(path, { ...values, again: null }, { use, fail, busy }), POLL_MS);
  };
  loading(get(path, values), onReply, finish(fail));
}

address.addEventListener("change", () => {
  stop();
  byId("working").hidden = true;
});
