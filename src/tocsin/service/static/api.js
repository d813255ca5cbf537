// The OpenAPI document as a reference page.

import { byId, element, request } from "./common.js";

// A schema in the notation of TypeScript.
function shape(schema, schemas, indent = "") {
  if (schema.$ref) {
    const name = schema.$ref.split("/").pop();
    return indent.length > 4 ? name : shape(schemas[name], schemas, indent);
  }
  if (schema.anyOf) return schema.anyOf.map((each) => shape(each, schemas, indent)).join(" | ");
  if (schema.enum) return schema.enum.map((each) => JSON.stringify(each)).join(" | ");
  if (schema.type === "array") return `[${schema.items ? shape(schema.items, schemas, indent) : ""}]`;
  if (!schema.properties) return schema.format ?? schema.type ?? "text";
  const fields = Object.entries(schema.properties).map(([name, each]) => `${indent}  ${name}: ${shape(each, schemas, `${indent}  `)}`);
  return `{\n${fields.join("\n")}\n${indent}}`;
}

function operationView(path, method, { description = "", parameters = [], requestBody, responses }, schemas) {
  const bodies = (title, content = {}) => Object.entries(content).map(([type, body]) => [`${title}: ${type}`, shape(body.schema ?? {}, schemas)]);
  const parts = [
    ["Parameters", parameters.map((each) => `${each.name}: ${shape(each.schema, schemas)}`).join("\n")],
    ...bodies("Request", requestBody?.content),
    ...bodies("Answer", responses[200].content),
  ];
  return element(
    "details",
    {},
    element("summary", {}, element("b", {}, method.toUpperCase()), element("code", {}, path)),
    element("p", {}, ...description.split("`").map((text, at) => (at % 2 ? element("code", {}, text) : text))),
    ...parts.flatMap(([title, text]) => (text ? [element("h3", {}, title), element("pre", { tabIndex: 0 }, text)] : [])),
  );
}

export async function showApi() {
  const { paths, components } = await request("GET", "/openapi.json");
  const views = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => operationView(path, method, operation, components.schemas)),
  );
  byId("operations").replaceChildren(...views);
}
