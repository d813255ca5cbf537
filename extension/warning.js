// The page that replaces a malicious one, and that shows the result for a link from the context menu.

import { showBadge } from "./badge.js";
import { byId, showResult } from "./verdict.js";

const HEADLINES = {
  malicious: "This looks like a phishing site",
  suspicious: "This may be a phishing site",
  unflagged: "This link was not flagged",
  unchecked: "This link was not checked",
};

const id = location.hash.slice(1);
const { [id]: result } = await chrome.storage.session.get(id);
const tab = await chrome.tabs.getCurrent();

const remembered = async (name) => (await chrome.storage.session.get(`${name} ${tab.id}`))[`${name} ${tab.id}`];

async function goBack() {
  if (result?.source === "menu") return chrome.tabs.remove(tab.id);
  // A site that had begun to load may have put any number of entries into the history, so that is no way out.
  const [left, passed] = await Promise.all(["left", "passed"].map(remembered));
  if (history.length > 1 && left !== result?.url) history.back();
  else chrome.tabs.update(tab.id, { url: passed ?? "about:blank" });
}

async function goOn() {
  const allowed = [...((await remembered("allowed")) ?? []), new URL(result.url).host];
  await chrome.storage.session.set({ [`allowed ${tab.id}`]: allowed });
  // Opening a form's address would ask for it without the form, so the user sends that again.
  if (result.source === "form") await goBack();
  else location.replace(result.url);
}

byId("back").onclick = goBack;

if (result) {
  showResult(result);
  document.title = byId("headline").textContent = HEADLINES[result.verdict];
  byId("continue").hidden = !/^https?:/.test(result.url);
  byId("continue").onclick = goOn;
  if (result.verdict === "unflagged") byId("continue").textContent = "Continue";
  if (result.source === "form") {
    byId("continue").textContent = "Allow, and return to the form";
    byId("message").textContent = "A form was on its way to this site, and may have reached it.";
  }
  await showBadge(tab.id, result);
}
