// A finding's verdicts: their history, and the buttons that add to it.

import { byId, card, dated, element, isFlagged, request, visible } from "./common.js";

const DEEDS = { true: "judged it a threat", false: "judged it harmless", null: "took a verdict back" };

byId("reviewer").value = localStorage.reviewer ??= `Reviewer ${1000 + Math.floor(Math.random() * 9000)}`;
byId("reviewer").onchange = ({ target }) => (target.value = localStorage.reviewer = target.value.trim() || localStorage.reviewer);

// The service refuses it with 409 if the history has grown beyond `history`.
export const putVerdict = ({ finding, history }, malicious) =>
  request("PUT", `/v1/findings/${finding.id}/verdict`, { malicious, by: localStorage.reviewer, revision: history.length });

export const ownVerdict = ({ finding, history }) => history.findLast((each) => each.finding === finding.id)?.malicious ?? null;

export function historyView({ finding, history, seen, reported }) {
  const deeds = history.map(({ by, malicious, given, finding: id }) =>
    element(
      "li",
      {},
      visible(`${dated(given)}: ${by || "An analyst"} ${DEEDS[malicious]} `),
      id !== finding.id && element("a", { href: `#findings?q=${id}` }, "in another finding"),
    ),
  );
  const report = typeof reported === "boolean" && `Reported from a browser as ${reported ? "phishing" : "harmless"}`;
  const facts = [seen && `Last seen ${dated(seen)}`, report].map((fact) => fact && element("li", {}, fact));
  return element("ul", { className: "history muted" }, ...facts, ...deeds);
}

// `item` is as in /v1/findings, but has no history if it is not stored. A link can be judged all the same.
export function reviewableCard(html, item) {
  const { finding } = item;
  const made = card(html);
  const controls = made.appendChild(element("div", {}));
  const fetched = () => request("GET", `/v1/findings/${finding.id}`);

  async function write(malicious) {
    if (item.history) return putVerdict(item, malicious);
    await request("POST", "/v1/verdicts", { links: [{ url: finding.subject, malicious, revision: 0 }], by: localStorage.reviewer });
    return fetched();
  }

  async function give(malicious) {
    for (const each of controls.querySelectorAll("button")) each.disabled = true;
    let problem = "";
    try {
      item = await write(malicious);
    } catch (error) {
      problem = error.message;
      if (error.status === 409) item = await fetched().catch(() => item);
    }
    draw(problem);
    controls.querySelector("[aria-pressed=true], button").focus({ preventScroll: true });
  }

  function draw(problem) {
    const known = { ...item, history: item.history ?? [] };
    const verdict = ownVerdict(known);
    const buttons = [true, false].map((right) => {
      const claim = right === isFlagged(finding);
      const label = `${right ? "Right" : "Wrong"}: ${claim ? "a threat" : "harmless"}`;
      return element("button", { ariaPressed: String(verdict === claim), onclick: () => give(claim) }, label);
    });
    const takeBack = verdict !== null && element("button", { onclick: () => give(null) }, "Take back");
    controls.replaceChildren(
      historyView(known),
      problem ? element("p", { className: "notice bad", role: "alert" }, visible(problem)) : "",
      element("div", { className: "row" }, element("span", { className: "muted" }, "This verdict is"), ...buttons, takeBack),
    );
  }

  if (item.history || (finding.details.url && finding.details.host && !finding.parent)) draw();
  return made;
}
