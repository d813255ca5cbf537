// The review queue: one finding at a time, one key for each verdict.

import { byId, card, counted, element, isFlagged, request, showProblem } from "./common.js";
import { historyView, ownVerdict, putVerdict } from "./verdict.js";

const KEYS = { r: "right", w: "wrong", s: "skip", u: "undo" };
const DESK = `/v1/desks/${crypto.getRandomValues(new Uint32Array(2)).join("-")}`;

let current = null;
let skipped = [];
let wanted = null;
let busy = false;
// The screen is behind what was done, as when the next finding failed to load.
let stale = true;
// Oldest first. A skip has only its `id`; a verdict also has the `item` that it led to, and the verdict `before` it.
let done = [];

async function load() {
  const { items, cards, total } = await request("POST", `${DESK}/next`, { skipped, wanted });
  [current] = items;
  [wanted, stale] = [null, false];
  byId("waiting").textContent = `${counted(total, "finding")} waiting. Reports come first, then the most uncertain.`;
  for (const right of [true, false]) {
    const label = `${right ? "Right" : "Wrong"}: ${right === (!current || isFlagged(current.finding)) ? "a threat" : "harmless"} `;
    byId(right ? "right" : "wrong").replaceChildren(label, element("kbd", {}, right ? "R" : "W"));
  }
  for (const id of ["right", "wrong", "skip"]) byId(id).disabled = !current;
  byId("undo").disabled = !done.length;
  const nothing = total ? "Other reviewers hold all that is waiting." : "Nothing is waiting for review.";
  if (!current) return byId("current").replaceChildren(element("p", { className: "empty" }, nothing));
  const report = `Someone reported this from their browser as ${current.reported ? "phishing" : "harmless"}.`;
  const shown = card(cards[0]);
  shown.append(historyView({ ...current, reported: null }));
  byId("current").replaceChildren(current.reported === null ? "" : element("p", { className: "notice" }, report), shown);
}

// A key acts only on what is on the screen: it does nothing while a finding loads, and only reloads a stale one.
const step = (action) => async () => {
  if (busy) return;
  busy = true;
  showProblem("");
  try {
    if (!stale) await action().catch(explainConflict);
    stale = true;
    await load();
  } catch (error) {
    showProblem(error.message);
  } finally {
    busy = false;
  }
};

function explainConflict(error) {
  if (error.status !== 409) throw error;
  showProblem(error.message);
  // A second U must not reach past a verdict that could not be undone.
  done = [];
  wanted = error.finding;
}

const write = (item, malicious) =>
  putVerdict(item, malicious).catch((error) => Promise.reject(Object.assign(error, { finding: item.finding.id })));

async function judge(right) {
  const item = await write(current, right === isFlagged(current.finding));
  done.push({ id: item.finding.id, item, before: ownVerdict(current) });
  skipped = skipped.filter((id) => id !== item.finding.id);
}

async function skip() {
  const { id } = current.finding;
  skipped = [...skipped.filter((other) => other !== id), id].slice(-5000);
  done.push({ id });
}

async function undo() {
  const { id, item, before } = done.at(-1);
  if (item) {
    const { history } = await write(item, before);
    // Earlier verdicts on the same link stay undoable, since the only writes after them were these two.
    const precedes = (other) => other?.history.length === history.length - 2 && other.history[0].given === history[0].given;
    for (const earlier of done.filter((each) => precedes(each.item))) earlier.item = { ...earlier.item, history };
  }
  done.pop();
  skipped = skipped.filter((other) => other !== id);
  wanted = id;
}

byId("right").onclick = step(() => judge(true));
byId("wrong").onclick = step(() => judge(false));
byId("skip").onclick = step(skip);
byId("undo").onclick = step(undo);

addEventListener("keydown", (event) => {
  const isPlain = !(event.ctrlKey || event.metaKey || event.altKey || event.repeat || event.target.matches("input"));
  if (isPlain && !byId("view-review").hidden) byId(KEYS[event.key.toLowerCase()])?.click();
});

function leave() {
  const headers = { Authorization: `Bearer ${sessionStorage.getItem("token")}` };
  // If this fails, the hold runs out by itself.
  if (current) fetch(DESK, { method: "DELETE", headers, keepalive: true }).catch(() => {});
  stale = true;
}

addEventListener("pagehide", leave);
addEventListener("hashchange", ({ oldURL }) => oldURL.endsWith("#review") && leave());

export const showReview = step(async () => {});
