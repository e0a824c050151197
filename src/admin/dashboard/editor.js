// The form for a toxic, made from the API's own schemas, so that a new toxic needs no change here.

import { call, path } from "./api.js";
import { button, byId, el } from "./dom.js";

let schemas;

// `toxic` is the one to change, if any.
export async function edit(proxy, toxic) {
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
  const type = select(keys.type.enum, toxic?.type ?? "error", { disabled: Boolean(toxic), change: showAttributes });
  showAttributes();

  const submit = async (event) => {
    event.preventDefault();
    const body = { ...head.read(Boolean(toxic)), ...Object.fromEntries(scopes.map(([key, scope]) => [key, scope.read()])) };
    const toxics = path("proxies", proxy, "toxics");
    try {
      // A change is merged into the attributes, so one that was cleared has to be named.
      if (toxic) await call("PATCH", `${toxics}/${path(toxic.name)}`, { ...body, attributes: attributes.read(true) });
      else await call("POST", toxics, { ...body, type: type.value, attributes: attributes.read() });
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
      scopes.map(([key, scope]) => el("details", { open: Boolean(toxic?.[key]) }, el("summary", {}, key), scope.fields)),
      problem,
      el("div", { class: "row" }, el("button", { class: "primary" }, "Save"), button("Cancel", "Cancel", () => dialog.close())),
    ),
  );
  dialog.showModal();
}

const resolve = (schema) => (schema.$ref ? { ...schemas[schema.$ref.split("/").at(-1)], ...schema, $ref: null } : schema);

// Every form that a value may take, apart from null.
function forms(schema) {
  const whole = resolve(schema);
  return (whole.anyOf ?? whole.oneOf)?.flatMap(forms) ?? (whole.type === "null" ? [] : [whole]);
}

function select(options, chosen, attributes) {
  return el("select", attributes, options.map((option) => el("option", { selected: option === chosen }, option)));
}

function group(schema, values = {}) {
  const fields = Object.entries(resolve(schema).properties ?? {}).map(([key, each]) => field(key, each, values[key]));
  const read = (withCleared) =>
    Object.fromEntries(fields.map((each) => [each.key, each.read(withCleared)]).filter(([, value]) => value !== undefined));
  return { fields: fields.map(({ label }) => label), read };
}

function field(key, schema, value) {
  const [{ description, default: fallback }, all] = [resolve(schema), forms(schema)];
  const types = all.flatMap((form) => form.type ?? "any").filter((type) => type !== "null");
  const choices = all.map((form) => form.enum ?? (form.const ? [form.const] : types.join() === "boolean" && ["true", "false"]));
  const shown = (given) => (given == null ? "" : typeof given === "string" ? given : JSON.stringify(given));
  const attributes = { "aria-label": key };
  const input = choices.every(Boolean)
    ? select(["", ...new Set([...choices.flat(), shown(value)].filter(Boolean))], shown(value), attributes)
    : el("input", { ...attributes, value: shown(value), placeholder: shown(fallback) });
  const untouched = input.value;
  const read = (withCleared) => {
    if (input.value === untouched) return value;
    if (input.value === "") return withCleared ? (fallback ?? null) : undefined;
    try {
      return types.every((type) => type === "string") ? input.value : JSON.parse(input.value);
    } catch {
      return input.value;
    }
  };
  return { key, read, label: el("label", {}, key, input, description && el("small", {}, description.replaceAll("`", ""))) };
}
