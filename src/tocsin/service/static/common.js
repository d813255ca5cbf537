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

export const dated = (seconds) => new Date(seconds * 1000).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

export function showProblem(text) {
  byId("problem").textContent = text;
  byId("problem").hidden = !text;
}

// XMLHttpRequest, because fetch cannot report an upload's progress.
export function request(method, path, body, { onProgress, type = "json" } = {}) {
  return new Promise((resolve, reject) => {
    const call = new XMLHttpRequest();
    call.open(method, path);
    call.responseType = type;
    call.setRequestHeader("Authorization", `Bearer ${sessionStorage.getItem("token")}`);
    call.upload.onprogress = onProgress;
    call.onerror = () => reject(new Error("The service did not answer. It may be down, or the upload too large."));
    call.onload = () => {
      if (call.status === 200) return resolve(call.response);
      if (call.status === 401) {
        sessionStorage.removeItem("token");
        dispatchEvent(new HashChangeEvent("hashchange"));
        return reject(new Error("That token was not accepted."));
      }
      const refusal = new Error(`The service refused: ${call.response?.detail ?? call.statusText}.`);
      reject(Object.assign(refusal, { status: call.status }));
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
