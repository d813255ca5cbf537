// One stored case: its story, its findings, and its report.

import { byId, card, counted, element, request } from "./common.js";
import { reviewableCard } from "./verdict.js";

async function download(id) {
  const href = URL.createObjectURL(await request("GET", `/v1/cases/${id}/report`, null, { type: "blob" }));
  element("a", { href, download: `tocsin-case-${id}.html` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export async function showCase(address) {
  const id = encodeURIComponent(address.get("id"));
  byId("members").replaceChildren();
  byId("export").onclick = () => download(id);
  const { case: whole, items, opening, cards } = await request("GET", `/v1/cases/${id}?cards=true`);
  const stored = new Set(items.map(({ finding }) => finding.id));
  const gone = whole.findings.filter((member) => !stored.has(member)).length;
  const notice = (count, text) => (count ? element("p", { className: "notice" }, `${counted(count, "more finding")} ${text}.`) : "");
  byId("members").replaceChildren(
    card(opening),
    ...cards.map((html, at) => reviewableCard(html, items[at])),
    notice(items.length - cards.length, "in the report"),
    notice(gone, "no longer stored"),
  );
}
