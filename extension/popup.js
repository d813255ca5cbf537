// The current tab's verdict, and pairing.

import { VERDICTS, pair } from "./service.js";
import { byId, showResult } from "./verdict.js";

async function showPairing() {
  const { pairing } = await chrome.storage.local.get("pairing");
  byId("setup").open = !pairing;
  if (pairing) byId("paired").textContent = `Paired with ${new URL(pairing.origin).host}`;
  else byId("code").focus();
}

byId("code").oninput = async ({ target }) => {
  try {
    await pair(target.value);
    target.value = "";
    byId("message").textContent = "Pages are checked from now on.";
    await showPairing();
  } catch (error) {
    byId("message").textContent = error.message;
  }
};

const [tab] = await chrome.tabs.query({ active: true, currentWindow: true });
const { [`tab ${tab.id}`]: result } = await chrome.storage.session.get(`tab ${tab.id}`);
// A page such as the new tab is never checked, and must not show the verdict of the one before it.
if (result && (await chrome.action.getBadgeText({ tabId: tab.id }))) {
  byId("headline").textContent = VERDICTS[result.verdict].words;
  showResult(result);
}
await showPairing();
