// Checks each top-level navigation. What it remembers is in session storage, which never reaches the disk.

import { showBadge } from "./badge.js";
import { check } from "./service.js";

// Each tab's latest check, so that a late answer cannot act on a page that the user has left.
const latest = new Map();
// The address that each tab last sent a form to, unless it has asked for another page since.
const posted = new Map();

async function warningPage(result, source) {
  const id = crypto.randomUUID();
  await chrome.storage.session.set({ [id]: { ...result, source } });
  return chrome.runtime.getURL(`warning.html#${id}`);
}

async function onNavigation({ tabId, frameId, url }, committed) {
  if (frameId !== 0) return;
  if (!/^https?:/.test(url)) {
    if (committed && !url.startsWith("chrome-error:")) latest.delete(tabId);
    return;
  }
  if (committed) chrome.storage.session.set({ [`left ${tabId}`]: url });
  // The commit is looked at too: it resets the badge, and after a redirect it has another address.
  if (latest.get(tabId)?.url !== url || !committed) latest.set(tabId, { url, answer: check(url) });
  const entry = latest.get(tabId);
  const result = await entry.answer;
  const { [`allowed ${tabId}`]: allowed = [] } = await chrome.storage.session.get(`allowed ${tabId}`);
  const passes = result.verdict !== "malicious" || allowed.includes(new URL(url).host);
  if (committed && result.verdict !== "malicious") await chrome.storage.session.set({ [`passed ${tabId}`]: url });
  if (latest.get(tabId) !== entry || entry.warned) return;
  if (passes) return showBadge(tabId, result);
  entry.warned = true;
  await chrome.tabs.update(tabId, { url: await warningPage(result, posted.get(tabId) === url ? "form" : "navigation") });
}

// A tab can close while it is being checked.
const listener = (committed) => (details) => onNavigation(details, committed).catch(console.warn);
chrome.webNavigation.onBeforeNavigate.addListener(listener(false));
chrome.webNavigation.onCommitted.addListener(listener(true));
chrome.webNavigation.onErrorOccurred.addListener((details) => details.error === "net::ERR_ABORTED" || listener(true)(details));

// Only the request tells whether a navigation sends a form. Its content is not asked for.
chrome.webRequest.onBeforeRequest.addListener(
  ({ tabId, method, url }) => void posted.set(tabId, method === "POST" && url),
  { urls: ["http://*/*", "https://*/*"], types: ["main_frame"] },
);

chrome.tabs.onRemoved.addListener((tabId) => {
  latest.delete(tabId);
  posted.delete(tabId);
  chrome.storage.session.remove(["tab", "left", "passed", "allowed"].map((name) => `${name} ${tabId}`));
});

chrome.runtime.onInstalled.addListener(() => {
  chrome.contextMenus.create({ id: "check", title: "Check this link with tocsin", contexts: ["link"] });
});

chrome.contextMenus.onClicked.addListener(async ({ linkUrl }) => {
  await chrome.tabs.create({ url: await warningPage(await check(linkUrl), "menu") });
});
