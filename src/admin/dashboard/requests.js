// A list of exchanges, in which the attempts of a call stand together.

import { h } from "./dom.js";
import { clock, duration } from "./format.js";
import { addressWith } from "./location.js";
import { table } from "./widgets.js";

export const KINDS = { ok: "healthy", injected: "injected fault", real: "real failure", left: "client left" };

// For an exchange, or for a count of the history, which names no toxics.
export function kindOf({ outcome, cause, toxics = [] }) {
  if (outcome !== "ok" && cause !== "injected") return outcome === "cancelled" ? "left" : "real";
  return toxics.length || outcome !== "ok" ? "injected" : "ok";
}

export const resultOf = ({ status, outcome }) => (status === null ? outcome : `${status} ${outcome}`);

export const requestOf = ({ method, host, path, tool }) => `${method} ${host ?? ""}${path}${tool ? ` ${tool}` : ""}`;

// A narrow screen keeps the columns that are not `minor`, and a long text is clipped so that it pushes none away.
const COLUMNS = [
  ["Id", "id"],
  ["Time", "time minor"],
  ["Result", "result"],
  ["Request", "request"],
  ["Toxics", "names"],
  ["Agent", "names minor"],
  ["Proxy", "proxy minor"],
  ["Took", "figure minor"],
];

// `exchanges` are oldest first. The call with the newest attempt comes first, and its attempts are in order.
export function exchangeTable(exchanges, props = {}, openId = undefined) {
  const calls = [...Map.groupBy(exchanges, (each) => each.call).values()];
  calls.sort((a, b) => b.at(-1).id - a.at(-1).id);
  const rows = calls.flatMap((attempts) => attempts.map((each) => row(each, attempts, openId)));
  return table(COLUMNS, rows, { class: "list", ...props });
}

function row(exchange, attempts, openId) {
  const { id, attempt, toxics, cause } = exchange;
  const href = addressWith({ exchange: id });
  const kind = kindOf(exchange);
  const isRetried = attempts.length > 1 || attempt > 1;
  const clipped = (text) => h("span", { title: text }, text);
  const styles = ["opens", attempts.length > 1 && "call", exchange !== attempts.at(-1) && "continued"];
  return {
    key: id,
    class: styles.filter(Boolean).join(" "),
    "aria-current": id === openId && "true",
    // A drag that selects text ends in a click too.
    onclick: (event) => !event.target.closest("a") && getSelection().isCollapsed && location.assign(href),
    cells: [
      h("a", { href, "aria-label": `Open exchange ${id}` }, id),
      clock(exchange.time),
      h("span", { class: kind, title: KINDS[kind] }, resultOf(exchange), kind === "real" && ` (${cause})`),
      [isRetried && h("small", { class: "attempt" }, `try ${attempt}`), clipped(requestOf(exchange))],
      clipped(toxics.map(({ name }) => name).join(", ")),
      clipped(exchange.agent ?? ""),
      clipped(exchange.proxy),
      duration(exchange.duration_ms),
    ],
  };
}
