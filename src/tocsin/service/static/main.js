// Signing in, and switching between the views.

import { showApi } from "./api.js";
import { showCase } from "./case.js";
import { byId, request, showProblem } from "./common.js";
import { showCases, showFindings } from "./findings.js";
import { showModels } from "./models.js";
import { showReview } from "./review.js";
import "./scan.js";

async function showBrowser() {
  byId("pairing").value = `${location.origin}/#${(await request("GET", "/v1/pairing")).token}`;
  byId("copy").textContent = "Copy";
}

const views = {
  scan() {},
  review: showReview,
  findings: showFindings,
  cases: showCases,
  case: showCase,
  models: showModels,
  browser: showBrowser,
  api: showApi,
};

// What a header cannot carry is never kept, or every later request would fail before it was sent.
function keepToken(token) {
  const isWellFormed = /^[ -~]+$/.test(token);
  if (isWellFormed) sessionStorage.setItem("token", token);
  else sessionStorage.removeItem("token");
  return isWellFormed ? "" : "That is not a token: it has a character that no token has. Copy it again.";
}

let shown;

async function route() {
  let problem = "";
  if (location.hash.startsWith("#token=")) {
    problem = keepToken(new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B")).get("token"));
    history.replaceState(null, "", "#scan");
  }
  const [view, query] = location.hash.slice(1).split("?");
  const wanted = Object.hasOwn(views, view) ? view : "scan";
  const name = wanted === "api" || sessionStorage.getItem("token") ? wanted : "sign-in";
  const section = byId(`view-${name === "cases" ? "findings" : name}`);
  showProblem(problem);
  for (const each of document.querySelectorAll("section")) each.hidden = each !== section;
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
  byId("account").hidden = !sessionStorage.getItem("token");
  byId("stored-heading").textContent = name === "cases" ? "Cases" : "Findings";
  const heading = section.querySelector("h1");
  document.title = `${heading.textContent} · tocsin`;
  heading.tabIndex = -1;
  if (name !== shown) (name === "sign-in" ? byId("token") : heading).focus({ preventScroll: true });
  shown = name;
  await views[name]?.(new URLSearchParams(query));
}

byId("sign-in").onsubmit = async (event) => {
  event.preventDefault();
  const problem = keepToken(byId("token").value.trim());
  byId("token").value = "";
  if (problem) return showProblem(problem);
  await request("GET", "/v1/pairing");
  await route();
};

byId("sign-out").onclick = () => {
  sessionStorage.removeItem("token");
  location.reload();
};

// A line of a story leads to its card, and leaves the address, which names the view, as it is.
addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#finding-']");
  if (!link) return;
  event.preventDefault();
  link.closest("section").querySelector(link.hash)?.scrollIntoView();
});

byId("copy").onclick = async () => {
  byId("pairing").select();
  await navigator.clipboard?.writeText(byId("pairing").value);
  byId("copy").textContent = navigator.clipboard ? "Copied" : "Press Ctrl+C";
};

addEventListener("unhandledrejection", (event) => showProblem(event.reason.message));
addEventListener("hashchange", route);
route();
