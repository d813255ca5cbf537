// The loaded models: their verdicts, updates and drift.

import { byId, counted, element, request } from "./common.js";

const NAMES = { url: "Links", pe: "Programs", mail: "Mail", file: "Documents and other files" };
const BANDS = ["Top 1%", "Next 9%", "Next 20%", "Next 30%", "Lowest 40%"];
const DRIFT = {
  unknown: "Too few results so far to tell.",
  steady: "Recent scores look like those of harmless training data.",
  higher: "Scores run higher than in training: more threats, or more false alarms than stated.",
  lower: "Scores run lower than in training, as is usual where most traffic is to well-known sites.",
};

function driftView({ state, results, observed }) {
  const row = (tag, ...cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, cell)));
  const table = element(
    "table",
    { className: "bands" },
    row("th", "Harmless scores in training", `Last ${results.toLocaleString()} here`),
    ...BANDS.map((band, at) => row("td", band, `${(observed[at] * 100).toFixed(1)}%`)),
  );
  return element("div", {}, element("span", { className: state }, DRIFT[state]), state !== "unknown" && table);
}

function changeButton(kind, action, label, properties) {
  const button = element("button", properties, label);
  button.onclick = async () => {
    Object.assign(button, { disabled: true, textContent: "Working…" });
    const { detail, doubted = [] } = await request("POST", `/v1/models/${kind}/${action}`).finally(showModels);
    const links = doubted.map((id) => element("a", { href: `#findings?q=${id}` }, id));
    const check = links.length ? element("span", { className: "row" }, "Verdicts to check:", ...links) : "";
    byId("outcome").replaceChildren(element("b", {}, `${NAMES[kind] ?? kind}. `), `${detail}.`, check);
    byId("outcome").hidden = false;
  };
  return button;
}

function modelView({ kind, name, learns, verdicts, ordinary, update, updated, file, drift }) {
  const facts = {
    Model: name ? element("code", {}, name) : "None is loaded. Run tocsin models pull, or start the service with --model.",
    "To learn from": learns && `${counted(verdicts, "verdict")}, and ${counted(ordinary, "ordinary result")} to check against`,
    Update: learns && (update ? `${new Date(updated * 1000).toLocaleString()}: ${update}` : "None; the base model is in use"),
    File: file && element("code", {}, file),
    Drift: drift && driftView(drift),
  };
  const rows = Object.entries(facts).flatMap(([term, fact]) => (fact ? [element("dt", {}, term), element("dd", {}, fact)] : []));
  const buttons = element(
    "div",
    { className: "row" },
    changeButton(kind, "update", "Learn from verdicts", { className: "primary", disabled: !verdicts }),
    changeButton(kind, "rollback", "Roll back", { disabled: !update }),
  );
  return element("div", { className: "panel model" }, element("h2", {}, NAMES[kind] ?? kind), element("dl", {}, ...rows), learns && buttons);
}

export async function showModels() {
  byId("outcome").hidden = true;
  byId("model-list").replaceChildren(...(await request("GET", "/v1/models")).map(modelView));
}
