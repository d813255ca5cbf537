// The scan view: files and links in, findings and coverage out. Scans that overlap in time share one result.

import { byId, card, counted, element, request, showProblem, visible } from "./common.js";
import { filesIn, pastedLinks } from "./inputs.js";
import { reviewableCard } from "./verdict.js";

const MOST_COVERAGE = 50;
const FILES_PER_REQUEST = 1000;
const VERDICTS = ["malicious", "suspicious", "unflagged"];
const STATUSES = { unassessed: "Not assessed", partial: "Partly assessed", assessed: "Assessed", ignored: "Ignored" };

const running = new Set();
let shown;

const fellShort = ({ status }) => status === "partial" || status === "unassessed";
const unassessed = (source, note) => ({ status: "unassessed", source, notes: [note] });

function showProgress(event) {
  const sending = event && event.loaded < event.total;
  byId("stage").textContent = sending ? "Sending…" : "Scanning…";
  if (sending) byId("progress").value = event.loaded / event.total;
  else byId("progress").removeAttribute("value");
}

function summary({ findings, coverage }) {
  // A part is counted with its whole, unless that has another verdict.
  const wholes = [...findings.values()].filter(({ parent, verdict }) => findings.get(parent)?.verdict !== verdict);
  const count = (verdict) => wholes.filter((finding) => finding.verdict === verdict).length;
  const flagged = ["malicious", "suspicious"].filter(count).map((verdict) => `${count(verdict).toLocaleString()} ${verdict}`);
  const short = coverage.filter(fellShort).length;
  const suppressed = coverage.reduce((sum, record) => sum + (record.suppressed ?? 0), 0);
  const judged = coverage.some(({ status }) => status === "assessed" || status === "partial");
  const nothing = judged ? `Nothing ${suppressed ? "else " : ""}flagged` : "Nothing was assessed";
  const parts = [
    running.size && "Still scanning",
    flagged.join(", ") || (!running.size && nothing),
    suppressed && `${counted(suppressed, "finding")} suppressed`,
    short && `${counted(short, "input")} not assessed in full`,
  ];
  return parts.filter(Boolean).join("; ");
}

function coverageLine({ status, source, read, skipped, suppressed, notes }) {
  const name = source === "<links>" ? "the pasted links" : source;
  const facts = [read && `${counted(read, "record")} read`, skipped && `${skipped} not read`, suppressed && `${suppressed} suppressed`];
  const lines = element("ul", {}, ...notes.map((note) => element("li", {}, visible(note))));
  const text = visible([` ${name}`, facts.filter(Boolean).join(", ")].filter(Boolean).join(": "));
  return element("li", { className: status }, element("b", {}, STATUSES[status]), text, lines);
}

function draw() {
  const order = Object.keys(STATUSES);
  const coverage = shown.coverage.toSorted((a, b) => order.indexOf(a.status) - order.indexOf(b.status));
  const more = (listed, all, noun) => (all > listed ? `And ${counted(all - listed, `more ${noun}`)}.` : "");
  const list = (records) => element("ul", {}, ...records.slice(0, MOST_COVERAGE).map(coverageLine), more(MOST_COVERAGE, records.length, "input"));
  const whole = coverage.filter((record) => !fellShort(record));
  const rest = element("details", {}, element("summary", {}, `${counted(whole.length, "input")} assessed in full or ignored`), list(whole));
  const gravity = (id) => VERDICTS.indexOf(shown.findings.get(id).verdict);
  const partsOf = (id) => [...shown.cards.keys()].filter((other) => other !== id && shown.findings.get(other).parent === id);
  const withParts = (id) => [shown.cards.get(id), ...partsOf(id).flatMap(withParts)];
  const wholes = [...shown.cards.keys()].filter((id) => !shown.cards.has(shown.findings.get(id).parent));
  const cards = wholes.sort((a, b) => gravity(a) - gravity(b)).flatMap(withParts);
  byId("working").hidden = !running.size;
  byId("summary").textContent = summary(shown);
  byId("coverage").replaceChildren(list(coverage.filter(fellShort)), whole.length ? rest : "");
  byId("results").replaceChildren(...shown.cases.values(), ...cards, more(cards.length, shown.findings.size, "result"));
}

function add({ findings, coverage, cases, cards, openings, histories }) {
  shown.coverage.push(...coverage);
  findings.forEach((finding, at) => {
    if (shown.findings.has(finding.id)) return;
    shown.findings.set(finding.id, finding);
    if (cards[at]) shown.cards.set(finding.id, reviewableCard(cards[at], { finding, history: histories[finding.id] }));
  });
  cases.forEach(({ id }, at) => {
    shown.cases.set(id, card(openings[at]));
    shown.cases.get(id).append(element("p", { className: "row" }, element("a", { href: `#case?id=${id}` }, "Open this case")));
  });
}

// `work` is not begun while another with the same `key` runs, as after a double click.
async function scan(key, work) {
  if (running.has(key)) return;
  if (!running.size) shown = { findings: new Map(), cards: new Map(), cases: new Map(), coverage: [] };
  running.add(key);
  showProblem("");
  showProgress();
  draw();
  try {
    await work();
  } finally {
    running.delete(key);
    draw();
  }
}

// A request that fails leaves its inputs unassessed, so that other results cannot pass for theirs.
async function send(body, names, amend = () => {}) {
  try {
    const result = await request("POST", "/v1/scan?cards=true", body, { onProgress: showProgress });
    result.coverage.forEach(amend);
    add(result);
  } catch (error) {
    shown.coverage.push(...names.map((name) => unassessed(name, error.message)));
    showProblem(error.message);
  }
}

const scanFiles = (found) =>
  scan(Symbol(), async () => {
    const all = (await Promise.all(found)).flat();
    if (!all.length) shown.coverage.push(unassessed("the folder", "it holds no file"));
    shown.coverage.push(...all.filter(({ file }) => !file).map(({ name }) => unassessed(name, "the browser could not read it")));
    const readable = all.filter(({ file }) => file);
    while (readable.length) {
      const some = readable.splice(0, FILES_PER_REQUEST);
      const form = new FormData();
      for (const { name, file } of some) form.append("file", file, name);
      await send(form, some.map(({ name }) => name));
    }
  });

byId("files").onchange = ({ target }) => {
  if (target.files.length) scanFiles([...target.files].map((file) => ({ name: file.name, file })));
  target.value = "";
};

byId("link-form").onsubmit = (event) => {
  event.preventDefault();
  const links = pastedLinks(byId("links").value);
  const renumber = (record) => {
    record.notes = record.notes.map((note) => note.replace(/^item ([\d,]+)/, (_, item) => `line ${links[item.replaceAll(",", "") - 1].line}`));
  };
  if (links.length) scan(byId("links").value, () => send({ urls: links.map(({ url }) => url) }, ["<links>"], renumber));
};

// A file dropped beside the box must be scanned too, not opened by the browser.
for (const type of ["dragover", "dragleave", "drop"]) {
  addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    byId("drop").classList.toggle("over", type === "dragover");
    if (type !== "drop") return;
    location.hash = "#scan";
    const dropped = [...event.dataTransfer.items].filter(({ kind }) => kind === "file");
    const found = (item, entry = item.webkitGetAsEntry()) => (entry ? filesIn(entry) : { name: item.getAsFile().name, file: item.getAsFile() });
    scanFiles(dropped.map((item) => found(item)));
  });
}
