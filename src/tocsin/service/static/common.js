// Requests, and making elements. Text always goes in as text; the only HTML is the server's escaped cards.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

export const counted = (count, noun) => `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;

// Spells out the characters that could hide or reorder their neighbours.
export const visible = (text) => text.replace(/[\p{Cc}\p{Cf}]/gu, (mark) => `\\u{${mark.codePointAt(0).toString(16)}}`);

export function showProblem(text) {
  byId("problem").textContent = text;
  byId("problem").hidden = !text;
}

// XMLHttpRequest, because fetch cannot report an upload's progress.
export function request(method, path, body, onProgress) {
  return new Promise((resolve, reject) => {
    const call = new XMLHttpRequest();
    call.open(method, path);
    call.responseType = "json";
    call.setRequestHeader("Authorization", `Bearer ${sessionStorage.getItem("token")}`);
    call.upload.onprogress = onProgress;
    call.onerror = () => reject(new Error("The service did not answer. It may be down, or the upload too large."));
    call.onload = () => {
      if (call.status === 200) return resolve(call.response);
      if (call.status === 401) {
        sessionStorage.removeItem("token");
        dispatchEvent(new Event("hashchange"));
        return reject(new Error("That token was not accepted."));
      }
      reject(new Error(`The service refused: ${call.response?.detail ?? call.statusText}.`));
    };
    const isJson = body && !(body instanceof FormData);
    if (isJson) call.setRequestHeader("Content-Type", "application/json");
    call.send(isJson ? JSON.stringify(body) : body);
  });
}

export function card(html) {
  return element("template", { innerHTML: html }).content.firstElementChild;
}

export const isFlagged = (finding) => finding.verdict !== "unflagged";

export const putVerdict = (finding, right) => request("PUT", `/v1/findings/${finding.id}/verdict`, { right });

// A card with buttons for a verdict. `malicious` is the verdict that it has, or null.
export function reviewableCard(html, finding, malicious = null, isStored = true) {
  const made = card(html);
  const buttons = [true, false].map((right) => {
    const claim = right === isFlagged(finding);
    const button = element("button", { ariaPressed: String(malicious === claim) }, right ? "Right" : "Wrong");
    button.onclick = async () => {
      if (isStored) await putVerdict(finding, right);
      else await request("POST", "/v1/verdicts", { links: [{ url: finding.subject, malicious: claim }] });
      for (const each of buttons) each.ariaPressed = String(each === button);
    };
    return button;
  });
  if (isStored || (finding.kind === "url" && finding.details.url)) {
    made.append(element("div", { className: "row" }, element("span", { className: "muted" }, "This verdict is"), ...buttons));
  }
  return made;
}
