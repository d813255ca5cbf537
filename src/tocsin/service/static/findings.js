// Stored findings and cases, newest first. The filters and the page are in the address.

import { byId, card, counted, dated, element, request } from "./common.js";
import { reviewableCard } from "./verdict.js";

const PER_PAGE = 25;
const MOST_COUNTED = 1000;
const form = byId("filters");

let latest = 0;

function caseView(html, { case: { id, findings }, seen }) {
  const made = card(html);
  for (const link of made.querySelectorAll("a")) link.href = `#case?id=${id}`;
  const open = element("a", { href: `#case?id=${id}` }, `Open its ${counted(findings.length, "finding")}`);
  made.append(element("p", { className: "row" }, open, element("span", { className: "muted" }, `Last seen ${dated(seen)}`)));
  return made;
}

// The address has the reader's own days, of which `until` is the last.
function apiQuery(address) {
  const query = new URLSearchParams([...address, ["limit", PER_PAGE], ["cards", true]]);
  for (const [name, time] of [["since", "00:00"], ["until", "24:00"]]) {
    if (query.has(name)) query.set(name, new Date(`${query.get(name)}T${time}`).toJSON());
  }
  return query;
}

function go(query) {
  const hash = `${location.hash.split("?")[0]}${query.size ? `?${query}` : ""}`;
  if (location.hash === hash) dispatchEvent(new HashChangeEvent("hashchange"));
  else location.hash = hash;
}

const chosen = () => new URLSearchParams([...new FormData(form)].filter(([, value]) => value.trim()));

const listing = (noun, view) => async (address) => {
  const turn = ++latest;
  byId("stored").replaceChildren();
  byId("range").textContent = "";
  for (const field of form.querySelectorAll("[name]")) field.value = address.get(field.name) ?? "";
  const { items, cards, total, next } = await request("GET", `/v1/${noun}s?${apiQuery(address)}`);
  if (turn !== latest) return;
  byId("range").textContent = `${items.length} of ${address.has("q") && total === MOST_COUNTED ? "at least " : ""}${counted(total, noun)}`;
  Object.assign(byId("newest"), { disabled: !address.has("after"), onclick: () => go(chosen()) });
  Object.assign(byId("older"), { disabled: !next, onclick: () => go(new URLSearchParams([...chosen(), ["after", next]])) });
  const hint = address.has("q") ? " Search for a whole name, address, domain, link or hash." : "";
  byId("stored").replaceChildren(
    ...items.map((item, at) => view(cards[at], item)),
    items.length ? "" : element("p", { className: "empty" }, `No stored ${noun} matches.${hint}`),
  );
};

export const showFindings = listing("finding", reviewableCard);
export const showCases = listing("case", caseView);

form.onchange = ({ target }) => target.name === "q" || go(chosen());
form.onsubmit = (event) => {
  event.preventDefault();
  go(chosen());
};
