// Signing in, and switching between the views.

import { showApi } from "./api.js";
import { byId, request, showProblem } from "./common.js";
import { showFindings } from "./findings.js";
import { showModels } from "./models.js";
import { showReview } from "./review.js";
import "./scan.js";

async function showBrowser() {
  byId("pairing").value = `${location.origin}/#${(await request("GET", "/v1/pairing")).token}`;
  byId("copy").textContent = "Copy";
}

const views = { scan() {}, review: showReview, findings: showFindings, models: showModels, browser: showBrowser, api: showApi };

async function route() {
  if (location.hash.startsWith("#token=")) {
    sessionStorage.setItem("token", decodeURIComponent(location.hash.slice("#token=".length)));
    history.replaceState(null, "", "#scan");
  }
  const wanted = Object.hasOwn(views, location.hash.slice(1)) ? location.hash.slice(1) : "scan";
  const name = wanted === "api" || sessionStorage.getItem("token") ? wanted : "sign-in";
  showProblem("");
  for (const section of document.querySelectorAll("section")) section.hidden = section.id !== `view-${name}`;
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
  const heading = byId(`view-${name}`).querySelector("h1");
  document.title = `${heading.textContent} · tocsin`;
  heading.tabIndex = -1;
  (name === "sign-in" ? byId("token") : heading).focus({ preventScroll: true });
  await views[name]?.();
}

byId("sign-in").onsubmit = async (event) => {
  event.preventDefault();
  sessionStorage.setItem("token", byId("token").value.trim());
  byId("token").value = "";
  await request("GET", "/v1/pairing");
  await route();
};

byId("copy").onclick = async () => {
  byId("pairing").select();
  await navigator.clipboard?.writeText(byId("pairing").value);
  byId("copy").textContent = navigator.clipboard ? "Copied" : "Press Ctrl+C";
};

addEventListener("unhandledrejection", (event) => showProblem(event.reason.message));
addEventListener("hashchange", route);
route();
