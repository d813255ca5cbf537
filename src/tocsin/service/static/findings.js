// Stored findings, newest first.

import { byId, element, request, reviewableCard } from "./common.js";

const PER_PAGE = 25;

async function load(offset) {
  const filters = [...new FormData(byId("filters"))].filter(([, value]) => value);
  const query = new URLSearchParams([...filters, ["limit", PER_PAGE], ["offset", offset], ["cards", true]]);
  const { items, cards, total } = await request("GET", `/v1/findings?${query}`);
  byId("range").textContent = total ? `${offset + 1} to ${offset + items.length} of ${total.toLocaleString()}` : "";
  Object.assign(byId("newer"), { disabled: !offset, onclick: () => load(offset - PER_PAGE) });
  Object.assign(byId("older"), { disabled: offset + PER_PAGE >= total, onclick: () => load(offset + PER_PAGE) });
  byId("stored").replaceChildren(
    ...items.map((item, at) => reviewableCard(cards[at], item.finding, item.malicious)),
    total ? "" : element("p", { className: "empty" }, "No stored finding matches."),
  );
}

export const showFindings = () => load(0);

byId("filters").onchange = showFindings;
