// Talking to the user's own tocsin service.

const PATIENCE_MS = 3000;

export const VERDICTS = {
  malicious: { badge: "!!", colour: "#b3261e", words: "malicious" },
  suspicious: { badge: "!", colour: "#955a00", words: "suspicious" },
  unflagged: { badge: "–", colour: "#5f6168", words: "not flagged" },
  unchecked: { badge: "?", colour: "#5f6168", words: "not checked" },
};

async function post(path, body, pairing) {
  pairing ??= (await chrome.storage.local.get("pairing")).pairing;
  if (!pairing) throw new Error("The extension is not paired with a service.");
  const reply = await fetch(pairing.origin + path, {
    method: "POST",
    headers: { Authorization: `Bearer ${pairing.token}`, "Content-Type": "application/json" },
    body: JSON.stringify(body),
    credentials: "omit",
    redirect: "error",
    signal: AbortSignal.timeout(PATIENCE_MS),
  }).catch(() => Promise.reject(new Error("The service did not answer.")));
  if (reply.status === 401) throw new Error("The service does not accept this pairing code.");
  if (!reply.ok) throw new Error(`The service refused (${reply.status}).`);
  return reply.json();
}

// A flagged link is stored, and a password in it must not be.
function withoutPassword(link) {
  const url = new URL(link);
  url.password = "";
  return url.href;
}

// Never fails: without an answer, the verdict is "unchecked" and the reason says why.
export async function check(url) {
  try {
    const { findings, coverage } = await post("/v1/scan", { urls: [withoutPassword(url)] });
    if (!findings.length) throw new Error(coverage[0].notes[0] ?? "The service gave no verdict.");
    const [{ verdict, reasons, false_alarms, details }] = findings;
    return { url, verdict, host: details.host, reasons: reasons.map(({ text }) => text), rate: false_alarms?.rate };
  } catch (error) {
    return { url, verdict: "unchecked", reasons: [error.message] };
  }
}

export const report = (url, malicious) => post("/v1/reports", { url: withoutPassword(url), malicious });

// The code is the service's address, with the token for links after a #.
export async function pair(code) {
  const [, origin, token] = code.trim().match(/^(https?:\/\/[^/#\s]+)\/?#(links-\w+)$/) ?? [];
  if (!origin) throw new Error("That is not a pairing code. Copy it from the Browser view of your service's page.");
  await post("/v1/scan", { urls: ["https://example.org/"] }, { origin, token });
  await chrome.storage.local.set({ pairing: { origin, token } });
}
