// The audit's findings, each with what to do about it.

import { go, here, linkTo } from "./address.js";
import { editing } from "./api.js";
import { button, byId, card, complain, element, fill, fullName, isolated, number, say, sentence } from "./dom.js";
import { dismiss, relabel } from "./edits.js";
import { Grid } from "./grid.js";
import { load } from "./loading.js";
import { pagerKeys, showPager, stretchOf } from "./pager.js";
import { itemKeys, placeLink } from "./query.js";
import { selectionKeys } from "./selection.js";

const CHECKS = { labels: "Wrong labels", duplicates: "Duplicates", outliers: "Outliers" };
const ROLES = { lookalike: "looks like", classmate: "its class", nearest: "its nearest" };
const MOST_SHOWN = 8; // of a group of duplicates

const facts = byId("audit-facts");
const findings = new Grid(byId("findings"));
let check = null;

/** Act on a finding, and move to the next that is still open. */
function settle(finding, act) {
  if (finding.outdated || finding.settled) return;
  finding.settled = true;
  act(finding);
  const from = findings.items.indexOf(finding);
  const next = findings.items.findIndex((one, at) => at > from && !one.outdated);
  findings.moveTo(next < 0 ? from : next);
}

const accept = (finding) => settle(finding, ({ ids, suggested }) => relabel(ids, suggested));
const reject = (finding) => settle(finding, ({ ids }) => dismiss(ids, finding.check));

function exhibit(image) {
  const made = card({
    picture: image.thumbnail,
    name: image.label,
    note: ROLES[image.role],
    description: fullName(image),
    href: placeLink(image),
    classes: image.role === "subject" ? "own" : "",
  });
  return Object.assign(made, { tabIndex: -1 });
}

function actions(finding) {
  const { outdated, suggested, command } = finding;
  if (outdated) return element("p", { className: "outdated" }, sentence(`outdated: ${outdated}`));
  if (!editing()) return command && element("code", {}, command);
  const pressed = (act) => (event) => {
    event.stopPropagation();
    act(findings.items.find((one) => one.number === finding.number));
  };
  return element(
    "div",
    { className: "row" },
    suggested && button({ onclick: pressed(accept) }, "Label it ", element("b", {}, isolated(suggested))),
    button({ onclick: pressed(reject) }, "Dismiss"),
  );
}

function findingRow(finding) {
  const { images, advice, chance, outdated } = finding;
  const [subject, unseen] = [fullName(images[0]), images.length - MOST_SHOWN];
  const notes = [
    chance !== null && `${Math.round(100 * chance)}% likely wrong`,
    unseen > 0 && `${number(unseen)} more not shown`,
  ];
  return element(
    "div",
    { className: `finding ${outdated ? "settled" : ""}`, role: "group", ariaLabel: subject },
    element("div", { className: "exhibits" }, ...images.slice(0, MOST_SHOWN).map(exhibit)),
    element(
      "div",
      { className: "advice" },
      element("p", { className: "muted" }, isolated(subject), ...notes.map((n) => n && ` · ${n}`)),
      element("p", {}, advice),
      actions(finding),
    ),
  );
}

function show(reply, values) {
  ({ check } = reply);
  const tabs = Object.entries(CHECKS).map(([name, title]) =>
    element(
      "a",
      { href: linkTo("audit", { check: name }), ariaCurrent: name === check ? "page" : null },
      `${title} ${number(reply.open[name])}`,
    ),
  );
  fill(byId("checks"), tabs);
  const items = reply.findings.map((finding) => {
    const ids = finding.images.filter(({ role }) => role === "subject").map(({ id }) => id);
    return { ...finding, id: ids[0], ids };
  });
  const first = items.findIndex(({ outdated }) => !outdated);
  findings.show(items, findingRow, { scope: linkTo("audit", { ...values, check }), first });
  const state = reply.current
    ? "This audit shows the index as it is now."
    : "The index has been edited since this audit.";
  say(facts, reply.total ? state : `This check found nothing. ${state}`);
}

function showAudit(values, again = null) {
  const empty = () => {
    findings.clear();
    say(facts, "");
    byId("checks").replaceChildren();
    byId("pager").hidden = true;
  };
  load("audit", { check: values.check, again, ...stretchOf(values) }, {
    use: (reply) => showPager(values, reply.total) && show(reply, values),
    busy: empty,
    fail(message) {
      empty();
      complain(facts, message);
    },
  });
}

const auditAgain = () => showAudit(here().values, true);

function nextCheck() {
  const names = Object.keys(CHECKS);
  go(linkTo("audit", { check: names[(names.indexOf(check) + 1) % names.length] }));
}

const findingKeys = (finding) => [
  { ...findings.moves(), shown: ["↑ ↓"] },
  editing() && finding.suggested && { keys: ["a"], does: "accept", run: () => accept(finding) },
  editing() && { keys: ["d"], does: "dismiss", run: () => reject(finding) },
  ...selectionKeys(findings, { several: false }),
  ...itemKeys(() => finding),
];

export const audit = {
  parts: ["audit"],
  choosers: [findings],
  show: (values) => showAudit(values),
  keys: () => [
    ...(findings.current ? findingKeys(findings.current) : []),
    { keys: ["t"], does: "next check", run: nextCheck },
    { keys: ["r"], does: "audit again", run: auditAgain },
    pagerKeys(),
  ],
};

byId("audit-again").onclick = auditAgain;
