// A tab's badge, and the result that its popup shows.

import { VERDICTS } from "./service.js";

export async function showBadge(tabId, result) {
  const { badge, colour, words } = VERDICTS[result.verdict];
  await Promise.all([
    chrome.storage.session.set({ [`tab ${tabId}`]: result }),
    chrome.action.setBadgeText({ tabId, text: badge }),
    chrome.action.setBadgeBackgroundColor({ tabId, color: colour }),
    chrome.action.setTitle({ tabId, title: `tocsin: ${words}` }),
  ]);
}
