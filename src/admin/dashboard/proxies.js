// Each proxy, with the lines that point a client at it, and its toxics.

import { get } from "./api.js";
import { h } from "./dom.js";
import { edit } from "./editor.js";
import { action } from "./feedback.js";
import { address } from "./location.js";
import { mayOperate } from "./rights.js";
import { server } from "./server.js";
import { toxicRows } from "./toxics.js";
import { button, copyable, quiet } from "./widgets.js";

export const title = "Toxics";

const NO_PROXY = "There is no proxy. Add one to the config, or run: toxiagent proxy add NAME --upstream URL";

let exports = new Map();
let owners = new Map();

export async function load() {
  const answers = await Promise.all([get("exports"), get("owners")]);
  return () => {
    [exports, owners] = answers.map((answer) => new Map(Object.entries(answer)));
  };
}

export function draw() {
  if (!server.proxies.length) return quiet(NO_PROXY);
  const card = (proxy) =>
    h(
      "section",
      { key: proxy.name, "aria-label": proxy.name },
      heading(proxy, "h2"),
      quiet(`Its upstream is ${proxy.upstream}.`),
      proxy.enabled && connection(proxy),
      toxicRows(proxy, owners.get(proxy.name)),
    );
  const seed = quiet(`The seed is ${JSON.stringify(server.chaos.seed)}.`);
  return h("div", { id: "toxics", class: "view" }, server.proxies.map(card), seed);
}

// The toxics alone, for the overview.
export function switches() {
  if (!server.proxies.length) return quiet(NO_PROXY);
  const part = (proxy) => h("div", { key: proxy.name }, heading(proxy, "h3"), toxicRows(proxy, owners.get(proxy.name)));
  return server.proxies.map(part);
}

export function firstSteps() {
  const usable = server.proxies.filter(({ enabled, name }) => enabled && exports.get(name)?.lines.length);
  const proxy = usable.find(({ name }) => exports.get(name).preferred) ?? usable[0];
  if (!proxy) {
    const link = h("a", { href: address("toxics") }, "their addresses");
    return server.proxies.length
      ? h("p", {}, "Point a client at one of the proxies. See ", link, ".")
      : quiet(NO_PROXY);
  }
  const others = server.proxies.length > 1 && [
    " ",
    h("a", { href: address("toxics") }, "The other proxies have their own."),
  ];
  return h(
    "ol",
    {},
    h("li", {}, `Paste these lines into your agent's shell, to point it at ${proxy.name}.`, others, exportLines(proxy)),
    h("li", {}, "Run the agent. Its requests will appear here."),
    h("li", {}, "Switch a toxic on, run the agent again, and look at the findings."),
  );
}

function heading(proxy, tag) {
  const isTcp = !/^(https?:|cassette:|(mock|forward|stdio)$)/.test(proxy.upstream);
  const add = action(() => edit(proxy.name, undefined, isTcp ? "latency" : "error"));
  return h(
    "div",
    { class: "row" },
    h(tag, {}, proxy.name, !proxy.enabled && h("span", { class: "bad" }, " (switched off)")),
    mayOperate(proxy.name) && button("Add a toxic", `Add a toxic to ${proxy.name}`, add),
  );
}

function connection(proxy) {
  const { url, lines } = exports.get(proxy.name) ?? {};
  if (!url) return null;
  return [
    copyable(fromHere(url, proxy), `the address of ${proxy.name}`, "code"),
    lines.length > 0 && exportLines(proxy),
  ];
}

function exportLines(proxy) {
  return copyable(fromHere(exports.get(proxy.name).lines.join("\n"), proxy), `the export lines of ${proxy.name}`);
}

// The server names a proxy that listens on every interface by loopback. Whoever reads this page has reached that machine
// by the page's own host name.
function fromHere(text, { listen }) {
  const port = listen.match(/^(?:0\.0\.0\.0|\[::\]):(\d+)$/)?.[1];
  if (!port) return text;
  return text
    .replaceAll(`127.0.0.1:${port}`, `${location.hostname}:${port}`)
    .replaceAll(`[::1]:${port}`, `${location.hostname}:${port}`);
}
