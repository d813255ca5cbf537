// The scan view: files and links in, findings and coverage out.

import { byId, counted, element, isFlagged, request, reviewableCard, showProblem, visible } from "./common.js";

const MOST_COVERAGE = 50;
const STATUSES = { unassessed: "Not assessed", partial: "Partly assessed", assessed: "Assessed", ignored: "Ignored" };

const fellShort = ({ status }) => status === "partial" || status === "unassessed";

function showProgress(event) {
  const sending = event && event.loaded < event.total;
  byId("stage").textContent = sending ? "Sending…" : "Scanning…";
  if (sending) byId("progress").value = event.loaded / event.total;
  else byId("progress").removeAttribute("value");
}

function summary({ findings, coverage }) {
  const count = (verdict) => findings.filter((finding) => finding.verdict === verdict).length;
  const flagged = ["malicious", "suspicious"].filter(count).map((verdict) => `${count(verdict).toLocaleString()} ${verdict}`);
  const short = coverage.filter(fellShort).length;
  const judged = coverage.some(({ status }) => status === "assessed" || status === "partial");
  const verdicts = flagged.join(", ") || (judged ? "Nothing flagged" : "Nothing was assessed");
  return short ? `${verdicts}; ${counted(short, "input")} not assessed in full` : verdicts;
}

function coverageLine({ status, source, read, notes }) {
  const name = source === "<links>" ? "the pasted links" : source;
  const facts = [read && counted(read, "record"), ...notes].filter(Boolean).join("; ");
  return element("li", { className: status }, element("b", {}, STATUSES[status]), visible(` ${name}: ${facts}`));
}

async function scan(body) {
  showProblem("");
  for (const id of ["summary", "coverage", "results"]) byId(id).replaceChildren();
  showProgress();
  byId("working").hidden = false;
  const result = await request("POST", "/v1/scan?cards=true", body, showProgress).finally(() => (byId("working").hidden = true));
  const order = Object.keys(STATUSES);
  const coverage = result.coverage.toSorted((a, b) => order.indexOf(a.status) - order.indexOf(b.status));
  const more = (shown, all, noun) => all > shown && `And ${counted(all - shown, `more ${noun}`)}.`;
  const cards = result.cards.map((html, at) => {
    const finding = result.findings[at];
    return reviewableCard(html, finding, null, isFlagged(finding) || finding.kind === "pe");
  });
  const cases = result.cases.map(({ title, joined_by }) => `One case: ${title}, joined by ${joined_by.join(", ")}`);
  byId("summary").textContent = summary(result);
  const list = (records) => element("ul", {}, ...records.slice(0, MOST_COVERAGE).map(coverageLine), more(MOST_COVERAGE, records.length, "input"));
  const whole = coverage.filter((record) => !fellShort(record));
  const rest = element("details", {}, element("summary", {}, `${counted(whole.length, "input")} assessed in full or ignored`), list(whole));
  byId("coverage").append(list(coverage.filter(fellShort)), whole.length ? rest : "");
  byId("results").append(
    ...cases.map((text) => element("p", { className: "notice" }, visible(text))),
    ...cards,
    more(cards.length, result.findings.length, "result") || "",
  );
}

function scanFiles(files) {
  const form = new FormData();
  for (const file of files) form.append("file", file);
  byId("files").value = "";
  if (form.has("file")) scan(form);
}

byId("files").onchange = (event) => scanFiles(event.target.files);

byId("link-form").onsubmit = (event) => {
  event.preventDefault();
  const urls = byId("links").value.split("\n").map((line) => line.trim()).filter(Boolean);
  if (urls.length) scan({ urls });
};

// A file dropped beside the box must be scanned too, not opened by the browser.
for (const type of ["dragover", "dragleave", "drop"]) {
  addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    byId("drop").classList.toggle("over", type === "dragover");
    if (type === "drop") {
      location.hash = "#scan";
      scanFiles(event.dataTransfer.files);
    }
  });
}
