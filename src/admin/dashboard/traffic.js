// The latest exchanges, as a timeline and as a list. Each opens to show its whole record.

import { call } from "./api.js";
import { button, byId, draw, el, quiet, show, table } from "./dom.js";

export const SHOWN = 200;
// From the top of the timeline down. Each kind has a lane, so colour is not all that tells them apart.
const KINDS = { ok: "healthy", injected: "injected fault", real: "real failure", left: "client left" };

function kind({ outcome, cause, toxics }) {
  if (outcome !== "ok" && cause !== "injected") return outcome === "cancelled" ? "left" : "real";
  return toxics.length || outcome !== "ok" ? "injected" : "ok";
}

export function drawTraffic(journal) {
  draw(
    "timeline",
    journal.map(({ id, time }) => id + time),
    () => journal.length > 0 && timeline(journal),
  );
  draw("exchanges", journal, list);
}

function timeline(journal) {
  const start = (exchange) => Date.parse(exchange.time);
  const first = Math.min(...journal.map(start));
  const span = Math.max(1000, ...journal.map((exchange) => start(exchange) + exchange.duration_ms - first));
  const bar = (exchange) =>
    el(
      "rect",
      {
        class: kind(exchange),
        x: `${((start(exchange) - first) / span) * 99.5}%`,
        width: `${Math.max(0.4, (exchange.duration_ms / span) * 99.5)}%`,
        y: 3 + Object.keys(KINDS).indexOf(kind(exchange)) * 15,
        height: 13,
        click: () => open(exchange),
      },
      el("title", {}, `${exchange.id}: ${exchange.route}`),
    );
  const legend = Object.entries(KINDS).map(([style, text]) => el("span", { class: style }, `■ ${text} `));
  return [
    el("svg", { role: "img", "aria-label": "The exchanges below, over time" }, journal.map(bar)),
    el("div", { class: "row" }, el("p", {}, legend), quiet(`${journal.length} over ${(span / 1000).toFixed(0)} s`)),
  ];
}

function list(journal) {
  if (!journal.length) return quiet("No requests yet. Point a client at one of the proxies below.");
  const row = (each) => [
    button(each.id, `Open exchange ${each.id}`, () => open(each)),
    new Date(each.time).toLocaleTimeString(),
    el("span", { class: kind(each) }, KINDS[kind(each)]),
    `${each.status ?? "no reply"} ${each.outcome}`,
    `${each.proxy}: ${each.method} ${each.path}`,
    each.agent,
    each.attempt,
    `${Math.round(each.duration_ms)} ms`,
    each.toxics.map(({ name }) => name).join(", "),
  ];
  const head = ["Id", "Time", "Kind", "Result", "Request", "Agent", "Attempt", "Took", "Toxics"];
  return table(head, journal.toReversed().map(row));
}

export function evidence(id) {
  const look = async () =>
    open(
      (await call("GET", `journal?since=${id - 1}`)).find((each) => each.id === id),
      id,
    );
  return button(id, `Open exchange ${id}`, look);
}

function open(exchange, id = exchange.id) {
  const dialog = byId("details");
  dialog.replaceChildren(
    el(
      "div",
      { class: "row" },
      el("h2", {}, `Exchange ${id}`),
      button("Close", "Close", () => dialog.close()),
    ),
    exchange ? el("pre", {}, JSON.stringify(exchange, null, 2)) : quiet("It is no longer in the journal."),
  );
  show(dialog);
}
