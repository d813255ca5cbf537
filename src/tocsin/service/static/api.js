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

// The least body that a schema allows, with made-up values.
function example(schema, schemas) {
  if (schema.$ref) return example(schemas[schema.$ref.split("/").pop()], schemas);
  if (schema.anyOf) return example(schema.anyOf[0], schemas);
  if (schema.type === "array") return [example(schema.items, schemas)];
  if (!schema.properties) return schema.type === "boolean" ? true : "https://example.org/";
  // A body that requires no field in particular is shown with its first, unless that has a default.
  const [[first, { default: usual }]] = Object.entries(schema.properties);
  const names = schema.required?.length ? schema.required : usual === undefined ? [first] : [];
  return Object.fromEntries(names.map((each) => [each, example(schema.properties[each], schemas)]));
}

function command(path, method, content = {}, schemas) {
  const json = content["application/json"];
  const body = json ? `-H 'Content-Type: application/json' -d '${JSON.stringify(example(json.schema, schemas))}'` : "";
  const file = !json && content["multipart/form-data"] ? "-F file=@FILE" : "";
  const address = location.origin + path.replace(/{(\w+)}/g, (_, name) => name.toUpperCase());
  return [`curl -X ${method.toUpperCase()}`, '-H "Authorization: Bearer $TOCSIN_TOKEN"', body, file, address].filter(Boolean).join(" ");
}

function commandView(text) {
  const shown = element("pre", { className: "command", tabIndex: 0 }, text);
  const button = element("button", {}, "Copy request");
  button.onclick = async () => {
    getSelection().selectAllChildren(shown);
    await navigator.clipboard?.writeText(text);
    button.textContent = navigator.clipboard ? "Copied" : "Press Ctrl+C";
  };
  return [shown, element("p", {}, button)];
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
    ...commandView(command(path, method, requestBody?.content, schemas)),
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
