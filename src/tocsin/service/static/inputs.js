// What was pasted or dropped, as the inputs of a scan.

const START_OF_LINK = String.raw`h[tx]{2}ps?\[?:|f[tx]p\[?:`;
const BARE_LINK = String.raw`(?:[\p{L}\d-]+(?:\.|\[\.\]))+[\p{L}\d]+(?:[\s/:?#,;]|$)`;
const BETWEEN_LINKS = new RegExp(String.raw`(?<![\s,;|])(?:[\s,;|]+(?=${START_OF_LINK})|[,;|]*\s+(?=[<("']?(?:${START_OF_LINK})|${BARE_LINK}))`, "iu");

// Each link with the number of its line. A space alone does not part them, since a link may hold one.
export function pastedLinks(text) {
  const lines = text.split("\n").map((line) => line.trim().split(BETWEEN_LINKS).filter(Boolean));
  return lines.flatMap((urls, at) => urls.map((url) => ({ url, line: at + 1 })));
}

const called = (owner, method) => new Promise((resolve, reject) => owner[method](resolve, reject));

// Each file under a dropped entry as `{ name, file }`, without `file` where it cannot be read.
export async function filesIn(entry) {
  const name = entry.fullPath.slice(1);
  try {
    if (entry.isFile) return [{ name, file: await called(entry, "file") }];
    const reader = entry.createReader();
    const children = [];
    // A reader gives a hundred entries at a time.
    for (let some; (some = await called(reader, "readEntries")).length; ) children.push(...some);
    return (await Promise.all(children.map(filesIn))).flat();
  } catch {
    return [{ name }];
  }
}
