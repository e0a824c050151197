// The form for a toxic, made from the API's own schemas, so that a new toxic needs no change here.

import { call, get, parse, path, reasonOf } from "./api.js";
import { byId, element } from "./dom.js";
import { page } from "./server.js";

let schemas;

// `name` is that of the toxic to change, if any.
export async function edit(proxy, name, firstType) {
  // The page's own copy has its credentials blanked.
  const toxic = name && (await get(path("proxies", proxy, "toxics", name)));
  schemas ??= (await get("openapi.json")).components.schemas;
  const { properties: keys, allOf: byType } = schemas.ToxicSpec;
  const own = [...(toxic ? [] : ["name", "stream"]), "toxicity", "ttl", "seed"];
  const head = group({ properties: Object.fromEntries(own.map((key) => [key, keys[key]])) }, toxic);
  const scopes = ["match", "except", "when"].map((key) => [key, group(keys[key], toxic?.[key], key)]);
  const slot = element("div");
  const problem = element("p", { class: "bad", role: "alert" });
  const ruleOfType = () => byType.find((each) => each.if.properties.type.const === type.value);
  let attributes;
  const showAttributes = () => {
    attributes = group(ruleOfType()?.then.properties.attributes ?? {}, toxic?.attributes);
    slot.replaceChildren(...attributes.fields);
  };
  const type = select(keys.type.enum, toxic?.type ?? firstType, { disabled: Boolean(toxic), onchange: showAttributes });
  showAttributes();

  const save = async () => {
    // Only what was changed is sent, so that the rest stays as it is now. A scope is replaced whole.
    const changed = scopes.filter(([, scope]) => Object.keys(scope.changes()).length > 0);
    const body = { ...head.changes(), ...Object.fromEntries(changed.map(([key, scope]) => [key, scope.all()])) };
    if (toxic) await update(proxy, toxic, { ...body, attributes: attributes.changes() });
    else await add(proxy, { ...body, type: type.value, attributes: attributes.all() }, !ruleOfType());
  };
  let isSaving = false;
  const onsubmit = async (event) => {
    event.preventDefault();
    // A double click would add two toxics.
    if (isSaving) return;
    isSaving = true;
    try {
      await save();
      // By now the dialog may hold another form.
      if (problem.isConnected) dialog.close();
      page.refresh();
    } catch (error) {
      problem.textContent = reasonOf(error);
    }
    isSaving = false;
  };
  const dialog = byId("editor");
  const cancel = element("button", { type: "button", onclick: () => dialog.close() }, "Cancel");
  dialog.replaceChildren(
    element(
      "form",
      { onsubmit, oninput: () => problem.replaceChildren() },
      element("h2", {}, toxic ? `${toxic.name} on ${proxy}` : `A new toxic on ${proxy}`),
      element("label", {}, "type", type),
      slot,
      head.fields,
      scopes.map(([key, scope]) =>
        element("details", { open: Boolean(toxic?.[key]) }, element("summary", {}, key), scope.fields),
      ),
      element("div", { class: "footer" }, problem, element("button", { class: "primary" }, "Save"), cancel),
    ),
  );
  dialog.showModal();
}

// As on the command line, a toxic with no name gets the first free one. The API has to refuse it, as Toxiproxy does.
async function add(proxy, toxic, isPreset) {
  const toxics = path("proxies", proxy, "toxics");
  let name = toxic.name;
  if (!name) {
    const taken = new Set((await get(toxics)).map((each) => each.name));
    const base = isPreset ? toxic.type : `${toxic.type}_${toxic.stream ?? "downstream"}`;
    name = base;
    for (let suffix = 2; taken.has(name); suffix++) name = `${base}_${suffix}`;
  }
  await call("POST", toxics, { ...toxic, name });
}

async function update(proxy, toxic, changes) {
  // The API takes `null` for these two as no change.
  const kept = ["ttl", "seed"].find((key) => changes[key] === null);
  if (kept) throw new Error(`${kept} can be changed, but not taken away: add the toxic again without it`);
  if (JSON.stringify(changes).includes("[redacted]")) {
    throw new Error("This would replace a credential with [redacted], since your token may not see it: type it again");
  }
  await call("PATCH", path("proxies", proxy, "toxics", toxic.name), changes);
}

const resolve = (schema) =>
  schema.$ref ? { ...schemas[schema.$ref.split("/").at(-1)], ...schema, $ref: null } : schema;

// Every form that a value may take, apart from null.
function forms(schema) {
  const whole = resolve(schema);
  return (whole.anyOf ?? whole.oneOf)?.flatMap(forms) ?? (whole.type === "null" ? [] : [whole]);
}

function select(options, chosen, attributes) {
  return element(
    "select",
    attributes,
    options.map((option) => element("option", { selected: option === chosen }, option)),
  );
}

function group(schema, values = {}, scope = undefined) {
  const members = Object.entries(resolve(schema).properties ?? {});
  const fields = members.map(([key, each]) => field(key, each, values[key], takesCommas(scope, key)));
  const collect = (some, read) => Object.fromEntries(some.map((each) => [each.key, read(each)]));
  return {
    fields: fields.map(({ label }) => label),
    all: () =>
      collect(
        fields.filter((each) => each.read() != null),
        (each) => each.read(),
      ),
    changes: () =>
      collect(
        fields.filter((each) => each.isChanged()),
        (each) => each.read() ?? each.fallback ?? null,
      ),
  };
}

// These are the keys whose values the command line splits at commas. A `body` is a pattern, and may have its own.
function takesCommas(scope, key) {
  if (scope === "when") return key === "nth";
  return scope !== undefined && !["body", "header", "query"].includes(key);
}

// `a,b` and `[a, b]` are both lists. Text that is JSON is left to `meaning`.
function listIn(text) {
  const bracketed = text.trim().match(/^\[(.*)\]$/)?.[1];
  if (/^\s*(\[\s*)?["{]/.test(text) || (bracketed === undefined && !text.includes(","))) return undefined;
  const items = (bracketed ?? text).split(",").map((item) => item.trim());
  return items.filter(Boolean).map((item) => (String(Number(item)) === item ? Number(item) : item));
}

// What was typed, as one of `types`. Where text will do, it stays text unless it is plainly meant as something else.
function meaning(key, text, types) {
  const takes = (...some) => some.some((type) => types.includes(type));
  const isStructure = takes("string")
    ? (takes("array") && /^\s*\[\s*"/.test(text)) || (takes("object") && /^\s*\{/.test(text))
    : /^\s*[[{]/.test(text);
  try {
    const value = parse(text);
    const isPlain =
      typeof value === "number" ? takes("number", "integer") : typeof value === "boolean" && takes("boolean");
    return isStructure || !takes("string") || (isPlain && String(value) === text) ? value : text;
  } catch (error) {
    if (isStructure) throw new Error(`${key} is not JSON: ${error.message}`);
    return text;
  }
}

function field(key, schema, value, isList) {
  const { description, default: fallback } = resolve(schema);
  const all = forms(schema);
  const types = all.flatMap((form) => form.type ?? "any").filter((type) => type !== "null");
  const choices = all.map(
    (form) => form.enum ?? (form.const ? [form.const] : types.join() === "boolean" && ["true", "false"]),
  );
  const shown = (given) => (given == null ? "" : typeof given === "string" ? given : JSON.stringify(given));
  const attributes = { "aria-label": key };
  const hint = types.includes("string") && types.includes("array") && (isList ? "one, two" : 'one, or ["one", "two"]');
  const input = choices.every(Boolean)
    ? select(["", ...new Set([...choices.flat(), shown(value)].filter(Boolean))], shown(value), attributes)
    : element("input", { ...attributes, value: shown(value), placeholder: shown(fallback) || hint });
  const untouched = input.value;
  const isChanged = () => input.value !== untouched;
  const read = () => {
    if (!isChanged()) return value;
    if (input.value === "") return undefined;
    return (isList && listIn(input.value)) || meaning(key, input.value, types);
  };
  const label = element("label", {}, key, input, description && element("small", {}, description.replaceAll("`", "")));
  return { key, fallback, isChanged, read, label };
}
