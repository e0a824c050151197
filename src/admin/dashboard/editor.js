// The form for a toxic, made from the API's own schemas, so that a new toxic needs no change here.

import { call, parse, path } from "./api.js";
import { button, byId, el, show } from "./dom.js";

let schemas;

// `toxic` is the one to change, if any.
export async function edit(proxy, toxic, firstType) {
  schemas ??= (await call("GET", "openapi.json")).components.schemas;
  const { properties: keys, allOf: byType } = schemas.ToxicSpec;
  const own = toxic ? { toxicity: keys.toxicity } : { name: keys.name, stream: keys.stream, toxicity: keys.toxicity };
  const head = group({ properties: own }, toxic);
  const scopes = ["match", "except", "when"].map((key) => [key, group(keys[key], toxic?.[key])]);
  const [slot, problem] = [el("div"), el("p", { class: "bad", role: "alert" })];
  let attributes;
  const showAttributes = () => {
    const rule = byType.find((each) => each.if.properties.type.const === type.value);
    attributes = group(rule?.then.properties.attributes ?? {}, toxic?.attributes);
    slot.replaceChildren(...attributes.fields);
  };
  const type = select(keys.type.enum, toxic?.type ?? firstType, { disabled: Boolean(toxic), change: showAttributes });
  showAttributes();

  const submit = async (event) => {
    event.preventDefault();
    const toxics = path("proxies", proxy, "toxics");
    try {
      // Only what was changed is sent, so that the rest stays as it is now. A scope is replaced whole.
      const changed = scopes.filter(([, scope]) => Object.keys(scope.changes()).length > 0);
      const body = { ...head.changes(), ...Object.fromEntries(changed.map(([key, scope]) => [key, scope.all()])) };
      if (toxic) await call("PATCH", `${toxics}/${path(toxic.name)}`, { ...body, attributes: attributes.changes() });
      else await call("POST", toxics, { ...body, type: type.value, attributes: attributes.all() });
      dialog.close();
    } catch (error) {
      problem.textContent = error.message;
    }
  };
  const dialog = byId("editor");
  dialog.replaceChildren(
    el(
      "form",
      { submit },
      el("h2", {}, toxic ? `${toxic.name} on ${proxy}` : `A new toxic on ${proxy}`),
      el("label", {}, "type", type),
      slot,
      head.fields,
      scopes.map(([key, scope]) =>
        el("details", { open: Boolean(toxic?.[key]) }, el("summary", {}, key), scope.fields),
      ),
      problem,
      el(
        "div",
        { class: "row" },
        el("button", { class: "primary" }, "Save"),
        button("Cancel", "Cancel", () => dialog.close()),
      ),
    ),
  );
  show(dialog);
}

const resolve = (schema) =>
  schema.$ref ? { ...schemas[schema.$ref.split("/").at(-1)], ...schema, $ref: null } : schema;

// Every form that a value may take, apart from null.
function forms(schema) {
  const whole = resolve(schema);
  return (whole.anyOf ?? whole.oneOf)?.flatMap(forms) ?? (whole.type === "null" ? [] : [whole]);
}

function select(options, chosen, attributes) {
  return el(
    "select",
    attributes,
    options.map((option) => el("option", { selected: option === chosen }, option)),
  );
}

function group(schema, values = {}) {
  const fields = Object.entries(resolve(schema).properties ?? {}).map(([key, each]) => field(key, each, values[key]));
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

function field(key, schema, value) {
  const [{ description, default: fallback }, all] = [resolve(schema), forms(schema)];
  const types = all.flatMap((form) => form.type ?? "any").filter((type) => type !== "null");
  const choices = all.map(
    (form) => form.enum ?? (form.const ? [form.const] : types.join() === "boolean" && ["true", "false"]),
  );
  const shown = (given) => (given == null ? "" : typeof given === "string" ? given : JSON.stringify(given));
  const [attributes, hint] = [
    { "aria-label": key },
    types.includes("string") && types.includes("array") && 'one, or ["one", "two"]',
  ];
  const input = choices.every(Boolean)
    ? select(["", ...new Set([...choices.flat(), shown(value)].filter(Boolean))], shown(value), attributes)
    : el("input", { ...attributes, value: shown(value), placeholder: shown(fallback) || hint });
  const untouched = input.value;
  const isChanged = () => input.value !== untouched;
  const read = () => (!isChanged() ? value : input.value === "" ? undefined : meaning(key, input.value, types));
  const label = el("label", {}, key, input, description && el("small", {}, description.replaceAll("`", "")));
  return { key, fallback, isChanged, read, label };
}
