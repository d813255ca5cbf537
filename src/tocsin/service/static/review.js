// The review queue: one finding at a time, one key for each verdict.

import { byId, card, counted, element, isFlagged, putVerdict, request } from "./common.js";

const KEYS = { r: "right", w: "wrong", s: "skip", u: "undo" };

let current = null;
let skipped = 0;
let busy = false;
const reviewed = [];

async function load() {
  const page = await request("GET", `/v1/findings?review=open&order=uncertain&limit=1&offset=${skipped}&cards=true`);
  if (page.total && !page.items.length) {
    skipped = 0;
    return load();
  }
  const [item] = page.items;
  current = item?.finding;
  byId("waiting").textContent = `${counted(page.total, "finding")} waiting. Reports come first, then the most uncertain.`;
  for (const right of [true, false]) {
    const label = `${right ? "Right" : "Wrong"}: ${right === (!current || isFlagged(current)) ? "a threat" : "harmless"} `;
    byId(right ? "right" : "wrong").replaceChildren(label, element("kbd", {}, right ? "R" : "W"));
  }
  for (const id of ["right", "wrong", "skip"]) byId(id).disabled = !current;
  byId("undo").disabled = !reviewed.length;
  const report = `Someone reported this from their browser as ${item?.reported ? "phishing" : "harmless"}.`;
  byId("current").replaceChildren(
    item && item.reported !== null ? element("p", { className: "notice" }, report) : "",
    item ? card(page.cards[0]) : element("p", { className: "empty" }, "Nothing is waiting for review."),
  );
}

// A key pressed while the next finding loads would judge one that nobody has seen.
const step = (action) => async () => {
  if (busy) return;
  busy = true;
  try {
    await action();
    await load();
  } finally {
    busy = false;
  }
};

async function judge(right) {
  await putVerdict(current, right);
  reviewed.push(current);
}

byId("right").onclick = step(() => judge(true));
byId("wrong").onclick = step(() => judge(false));
byId("skip").onclick = step(() => (skipped += 1));
byId("undo").onclick = step(() => putVerdict(reviewed.pop(), null));

addEventListener("keydown", (event) => {
  const isPlain = !(event.ctrlKey || event.metaKey || event.altKey || event.repeat);
  if (isPlain && !byId("view-review").hidden) byId(KEYS[event.key.toLowerCase()])?.click();
});

export const showReview = step(() => (skipped = 0));
