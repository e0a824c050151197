// A proxy's toxics, each with its settings, its switch and its buttons.

import { call, path } from "./api.js";
import { byId, h } from "./dom.js";
import { edit } from "./editor.js";
import { action, attempt } from "./feedback.js";
import { duration, exactPercent, number, settings } from "./format.js";
import { address, current } from "./location.js";
import { mayOperate } from "./rights.js";
import { page } from "./server.js";
import { button, quiet } from "./widgets.js";

const OWNERS = {
  config: () => "from the config",
  caller: (name) => (name === "anonymous" ? "added through the API" : `added by ${name}`),
  scenario: (name) => `from the scenario ${name}`,
  experiment: () => "from an attached experiment",
  replica: () => "from another replica",
};

// Both are by a toxic's path. The first has what each switch was last set to, until the server shows that.
const switching = new Map();
// A removed toxic keeps its row until the view changes, so that the next row does not come under the pointer.
const removed = new Map();

let view = current().view;
addEventListener("hashchange", () => {
  if (view !== current().view) removed.clear();
  view = current().view;
});

const pathOf = (proxy, name) => path("proxies", proxy, "toxics", name);

export function toxicRows(proxy, owners = {}) {
  const ownerOf = ({ name }) => (Object.hasOwn(owners, name) ? owners[name] : undefined);
  const rows = proxy.toxics.map((toxic) => ({ proxy: proxy.name, toxic, owner: ownerOf(toxic) }));
  const gone = [...removed.values()].filter((each) => each.proxy === proxy.name);
  for (const each of gone.sort((a, b) => a.position - b.position)) {
    const isBack = proxy.toxics.some(({ name }) => name === each.toxic.name);
    if (!isBack) rows.splice(each.position, 0, { ...each, isRemoved: true });
  }
  return rows.length ? h("ul", { class: "toxics" }, rows.map(row)) : quiet("No toxics.");
}

function row({ proxy, toxic, owner, isRemoved }, position) {
  const { name, type, toxicity, stats } = toxic;
  const target = pathOf(proxy, name);
  // To change what a scenario or an experiment has added would spoil its result.
  const isChangeable = mayOperate(proxy) && !["scenario", "experiment"].includes(owner?.kind);
  const isOn = !isRemoved && (switching.get(target)?.isOn ?? toxic.enabled);
  const onchange = (event) => flip(target, event.currentTarget);
  const box = h("input", {
    type: "checkbox",
    checked: isOn,
    disabled: isRemoved,
    "aria-label": `${name} on ${proxy}`,
    onchange,
  });
  const scopes = ["match", "except", "when"].flatMap((key) => settings(toxic[key], `${key}.`));
  const written = [
    ...(toxic.stream === "upstream" ? ["stream=upstream"] : []),
    ...settings(toxic.attributes),
    ...scopes,
  ];
  const injected = h("a", { href: address("traffic", { proxy, toxic: name }) }, `${number(stats.injected)} injected`);
  return h(
    "li",
    { key: name, class: isRemoved ? "removed" : null },
    isChangeable
      ? h("label", {}, box, h("b", {}, name))
      : h("span", {}, h("small", {}, isOn ? "on " : "off "), h("b", {}, name)),
    isChangeable && controls({ proxy, toxic, owner, position }, isRemoved),
    h("code", {}, `${type} at ${exactPercent(toxicity)}`, written.length > 0 && `: ${written.join(", ")}`),
    h(
      "small",
      {},
      owner && OWNERS[owner.kind]?.(owner.name),
      stats.expires_in_ms !== undefined && `, expires in ${duration(stats.expires_in_ms)}`,
      stats.spent && ", spent",
    ),
    h(
      "small",
      { class: "counts" },
      injected,
      ` of ${number(stats.matched)}`,
      stats.skipped > 0 && `, ${number(stats.skipped)} skipped`,
    ),
  );
}

// Undo takes the place of Edit, and the place of Remove does nothing more.
function controls(entry, isRemoved) {
  const { proxy, toxic } = entry;
  const target = pathOf(proxy, toxic.name);
  const which = `${toxic.name} on ${proxy}`;
  const id = `first-${target}`;
  const remove = async () => {
    // The row is kept from before the call, since a refresh may miss the toxic before the call has returned.
    removed.set(target, entry);
    await call("DELETE", target).catch((error) => {
      removed.delete(target);
      throw error;
    });
    await page.refresh();
    byId(id)?.focus({ preventScroll: true });
  };
  const undo = async () => {
    await call("POST", `${target}/restore`);
    await page.refresh();
    removed.delete(target);
  };
  return h(
    "span",
    { class: "controls" },
    isRemoved
      ? button("Undo", `Undo the removal of ${which}`, action(undo), { id })
      : button(
          "Edit",
          `Edit ${which}`,
          action(() => edit(proxy, toxic.name)),
          { id },
        ),
    isRemoved ? h("span", { role: "status" }, "Removed") : button("Remove", `Remove ${which}`, action(remove)),
  );
}

// The switch moves at once, and its changes reach the server one after another, so the last click wins.
async function flip(target, box) {
  const isOn = box.checked;
  const send = () => call("PATCH", target, { enabled: isOn });
  const earlier = switching.get(target)?.sent ?? Promise.resolve();
  const entry = { isOn, sent: earlier.then(send, send) };
  switching.set(target, entry);
  await attempt(box, () => entry.sent);
  if (switching.get(target) === entry) switching.delete(target);
  page.draw();
}
