// The requests in progress and the journal, with filters and pages.

import { get } from "./api.js";
import { byId, h } from "./dom.js";
import { remember } from "./exchange.js";
import { counted, duration, moment, number } from "./format.js";
import { address, change } from "./location.js";
import { firstSteps, load as loadProxies } from "./proxies.js";
import { exchangeTable, requestOf } from "./requests.js";
import { server } from "./server.js";
import { button, filter, panel, quiet, table } from "./widgets.js";

export const title = "Traffic";

const PAGE = 100;
const MAX_WAITING_FETCHED = 1000;
const MAX_WAITING_SHOWN = 20;
const TYPING_MS = 250;
// A link may set these, and the bar has no list for them.
const CHIPS = {
  id: (ids) => counted(ids.split(",").length, "cited request"),
  call: (call) => `call ${call}`,
  trace_id: (id) => `trace ${id}`,
  until: (time) => `until ${Number.isNaN(Date.parse(time)) ? time : moment(time)}`,
};

// `query` is what the two lists were fetched for. `hasOlder` says that another page follows.
let shown = { query: undefined, exchanges: [], waiting: [], hasOlder: false };
let rates;
let typing;

export async function load({ exchange: _, ...filters }) {
  const query = JSON.stringify(filters);
  const stands = () => shown.query === query && (isFixed(filters) || isInUse());
  const [takeProxies, freshRates, waiting, exchanges] = await Promise.all([
    loadProxies(),
    get("metrics/chaos"),
    get("requests", { proxy: filters.proxy, limit: MAX_WAITING_FETCHED }),
    stands() ? undefined : get("journal", { ...filters, limit: PAGE + 1, bodies: false }),
  ]);
  return () => {
    takeProxies();
    rates = freshRates;
    if (!isInUse()) shown.waiting = waiting;
    if (!exchanges || stands()) return;
    shown = { query, waiting, exchanges: exchanges.slice(-PAGE), hasOlder: exchanges.length > PAGE };
    remember(shown.exchanges);
  };
}

// A page of the past is fetched once, so that it stays while the journal forgets it.
const isFixed = (filters) => filters.before !== undefined || filters.until !== undefined;

// Rows must not move while someone aims at one, reads one, or selects its text.
function isInUse() {
  const list = byId("journal");
  if (!list) return false;
  const isAimedAt = matchMedia("(hover: hover)").matches && list.matches(":hover");
  const hasSelection = !getSelection().isCollapsed && list.contains(getSelection().anchorNode);
  return isAimedAt || hasSelection || list.querySelector(":focus-visible") !== null || byId("details").open;
}

export function draw({ exchange: _, before, ...filters }) {
  const isFiltered = Object.keys(filters).length > 0;
  if (!rates?.requests && !server.about.in_flight && !isFiltered)
    return panel("start", "No requests yet", firstSteps());
  return [
    bar(filters, isFiltered),
    panel("waiting", "In progress", inProgress(filters)),
    panel("exchanges", "Ended", pager({ before, ...filters }), list(isFiltered || before !== undefined)),
  ];
}

function bar(filters, isFiltered) {
  const also = { before: undefined };
  const names = (rows = [], key) => rows.map((row) => row[key] ?? "").filter((name) => name !== "_overflow");
  const toxics = server.proxies.flatMap((proxy) => proxy.toxics);
  const search = ({ target }) => {
    clearTimeout(typing);
    const apply = () =>
      target.isConnected && change({ ...also, text: target.value.trim() || undefined }, { replace: true });
    typing = setTimeout(apply, TYPING_MS);
  };
  const chip = ([name, describe]) => {
    if (filters[name] === undefined) return null;
    const text = describe(filters[name]);
    return button(`${text} ✕`, `Remove the filter ${text}`, () => change({ ...also, [name]: undefined }));
  };
  const yesNo = (yes, no) => [
    ["true", yes],
    ["false", no],
  ];
  const placeholder = "Path, model, status…";
  return h(
    "div",
    { class: "filters", role: "search" },
    h(
      "label",
      { class: "filter" },
      "Search",
      h("input", { type: "search", placeholder, value: filters.text ?? "", oninput: search }),
    ),
    filter("Result", "failed", yesNo("Failed", "Succeeded"), { also }),
    filter("Agent", "agent", names(rates?.by_agent, "agent"), { also }),
    filter("Route", "route", names(rates?.by_route, "route"), { also }),
    filter("Proxy", "proxy", names(server.proxies, "name"), { also }),
    filter("Injected", "injected", yesNo("Yes", "No"), { also }),
    filter("Toxic", "toxic", [...names(toxics, "name"), ...names(rates?.by_toxic, "toxic")], { also }),
    filter("Outcome", "outcome", ["ok", "error", "corrupted", "dropped", "cancelled"], { also }),
    filter("Cause", "cause", ["injected", "upstream", "proxy", "client"], { also }),
    Object.entries(CHIPS).map(chip),
    isFiltered && h("a", { href: address("traffic") }, "Clear the filters"),
  );
}

// A request that has not ended has no result yet, so only the other filters apply.
function inProgress({ agent, route, toxic, injected, text }) {
  const hasText = (each) => `${requestOf(each)} ${each.agent ?? ""}`.toLowerCase().includes(text.toLowerCase());
  const isWanted = (each) =>
    (agent === undefined || agent === (each.agent ?? "")) &&
    (route === undefined || route === each.route) &&
    (toxic === undefined || each.toxics.includes(toxic)) &&
    (injected === undefined || injected === String(each.toxics.length > 0)) &&
    (text === undefined || hasText(each));
  const wanted = shown.waiting.filter(isWanted);
  const row = (each) => ({
    cells: [
      duration(each.duration_ms),
      h("span", { title: requestOf(each) }, requestOf(each)),
      h("span", { class: "injected" }, each.held_ms !== null && "held by ", each.toxics.join(", ")),
      each.agent,
      each.proxy,
    ],
  });
  const columns = [
    ["Waiting", "waited"],
    ["Request", "request"],
    ["Toxics", "names wide"],
    ["Agent", "names minor"],
    ["Proxy", "proxy minor"],
  ];
  const rows = wanted.slice(0, MAX_WAITING_SHOWN).map(row);
  const all = `${number(server.about.in_flight)} in all`;
  const more = wanted.length > rows.length ? `. The ${rows.length} that have waited longest are listed` : "";
  // The box has one height, so that requests that come and go do not move the list below it.
  return [
    quiet(all + more),
    h(
      "div",
      { class: "box", tabindex: 0, role: "group", "aria-label": "Requests in progress" },
      rows.length ? table(columns, rows, { class: "list" }) : quiet(shown.waiting.length ? "None match." : "None."),
    ),
  ];
}

function pager(filters) {
  const { exchanges, hasOlder } = shown;
  const isPaused = isFixed(filters);
  const newest = exchanges.at(-1)?.id;
  const goLive = () => change({ before: undefined, until: undefined });
  const pause = () => change({ before: (newest ?? 0) + 1 });
  const newer = async () => {
    const query = { ...filters, before: undefined, until: undefined };
    const next = await get("journal", { ...query, since: newest ?? filters.before - 1, limit: PAGE, bodies: false });
    if (next.length) change({ before: next.at(-1).id + 1, until: undefined });
    else goLive();
  };
  const older = () => hasOlder && change({ before: exchanges[0].id });
  const state = isPaused ? "Paused" : isInUse() ? "Held while you are in the list" : "Live";
  return h(
    "div",
    { class: "row pager" },
    button(isPaused ? "Go live" : "Pause", null, isPaused ? goLive : pause),
    h("span", { id: "feed", class: "quiet" }, state),
    button("Newer", null, () => isPaused && newer().catch(goLive), { "aria-disabled": `${!isPaused}` }),
    button("Older", null, older, { "aria-disabled": `${!hasOlder}` }),
  );
}

function list(isNarrowed) {
  const { size } = server.about.journal;
  const hasForgotten = rates?.requests > size;
  const limit =
    hasForgotten && !shown.hasOlder && quiet(`The journal keeps only the last ${counted(size, "request")}.`);
  if (!shown.exchanges.length) return [quiet(isNarrowed ? "No request matches." : "The journal is empty."), limit];
  return [exchangeTable(shown.exchanges, { id: "journal" }), limit];
}
