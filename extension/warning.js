// The page that replaces a malicious one, and that shows the result for a link from the context menu.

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

byId("back").onclick = async () => {
  // If the site had begun to load, it lies in the history just before this page.
  const { [`left ${tab.id}`]: left } = await chrome.storage.session.get(`left ${tab.id}`);
  const steps = result && left === result.url ? 2 : 1;
  if (history.length > steps) history.go(-steps);
  else if (result?.source === "menu") chrome.tabs.remove(tab.id);
  else chrome.tabs.update(tab.id, { url: "about:blank" });
};

if (result) {
  showResult(result);
  document.title = byId("headline").textContent = HEADLINES[result.verdict];
  byId("continue").hidden = !/^https?:/.test(result.url);
  if (result.verdict === "unflagged") byId("continue").textContent = "Continue";
  byId("continue").onclick = async () => {
    await chrome.storage.session.set({ [`allowed ${result.url}`]: true });
    location.replace(result.url);
  };
}
