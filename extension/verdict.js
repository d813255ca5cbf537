// A check's result, as the popup and the warning page show it. Evidence only ever goes in as text.

import { report } from "./service.js";

export const byId = (id) => document.getElementById(id);

export function showResult({ url, verdict, host, reasons, rate }) {
  const flagged = verdict === "malicious" || verdict === "suspicious";
  document.body.className = verdict;
  byId("host").textContent = host ?? "";
  byId("reasons").replaceChildren(...reasons.map((text) => Object.assign(document.createElement("li"), { textContent: text })));
  if (flagged && rate) {
    byId("rate").textContent = `About 1 in ${Number((1 / rate).toPrecision(2)).toLocaleString()} harmless links looks this bad.`;
  }
  const button = byId("report");
  button.hidden = verdict === "unchecked";
  button.textContent = flagged ? "Report as harmless" : "Report as phishing";
  button.onclick = async () => {
    try {
      await report(url, !flagged);
      button.disabled = true;
      byId("message").textContent = "Reported. An analyst will see it first.";
    } catch (error) {
      byId("message").textContent = error.message;
    }
  };
}
