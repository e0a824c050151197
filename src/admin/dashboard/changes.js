// The audit trail: who changed what, newest first.

import { get } from "./api.js";
import { h } from "./dom.js";
import { moment, valueText } from "./format.js";
import { addressWith } from "./location.js";
import { panel, quiet } from "./widgets.js";

export const title = "Changes";

const PAGE = 50;

let entries = [];
let hasOlder = false;

export async function load({ before }) {
  const fresh = await get("audit", { before, limit: PAGE + 1 });
  return () => {
    entries = fresh.slice(-PAGE);
    hasOlder = fresh.length > PAGE;
  };
}

export function draw({ before }) {
  return panel(
    "changes",
    "Changes",
    entries.length
      ? h("ul", { class: "events audit" }, entries.toReversed().map(item))
      : quiet("None. Each change to a toxic, a scenario or the config will be listed here."),
    h(
      "p",
      { class: "legend" },
      before !== undefined && h("a", { href: addressWith({ before: undefined }) }, "Newest"),
      hasOlder && h("a", { href: addressWith({ before: entries[0].id }) }, "Older"),
    ),
  );
}

function item({ id, time, caller, action, target, before, after }) {
  const from = caller.through_store ? " on another replica" : caller.address && ` from ${caller.address}`;
  return h(
    "li",
    { key: id },
    h("time", {}, moment(time)),
    h(
      "div",
      {},
      h("b", { class: action === "refused" && "bad" }, action),
      ` ${target} `,
      h("small", {}, `by ${caller.name}`, from),
      h("p", {}, h("code", {}, differences(before, after, "").join(", "))),
    ),
  );
}

const isObject = (value) => value?.constructor === Object;

// Each setting that differs, by its dotted name. A thing that was added or removed shows all its settings.
function differences(before, after, name) {
  if (JSON.stringify(before ?? null) === JSON.stringify(after ?? null)) return [];
  if ([before, after].every((value) => value == null || isObject(value))) {
    const keys = Object.keys({ ...before, ...after });
    return keys.flatMap((key) => differences(before?.[key], after?.[key], name ? `${name}.${key}` : key));
  }
  const label = name ? `${name}: ` : "";
  if (before == null) return [label + valueText(after)];
  return [after == null ? `${label}was ${valueText(before)}` : `${label}${valueText(before)} → ${valueText(after)}`];
}
