// One exchange in a dialog: what its toxics changed comes first, then its call, its facts and its bodies.

import { get, parse } from "./api.js";
import { comparison } from "./compare.js";
import { byId, h, render } from "./dom.js";
import { counted, cut, duration, moment, number, settings } from "./format.js";
import { change, current } from "./location.js";
import { exchangeTable, KINDS, kindOf, requestOf, resultOf } from "./requests.js";
import { server } from "./server.js";
import { button, quiet, table } from "./widgets.js";

const MAX_ATTEMPTS = 50;
const MAX_BODY_LENGTH = 100_000;

// The rows of the list, any of which the journal may have forgotten by the time that it is opened.
let listed = [];
let open = {};

// Escape closes the dialog without the address.
byId("details").addEventListener("close", () => {
  if (!byId("details").open && current().filters.exchange !== undefined) change({ exchange: undefined });
});

export function remember(exchanges) {
  listed = exchanges;
}

export async function load({ exchange: id }) {
  if (id === undefined || id === open.id) return () => {};
  const [whole] = await get("journal", { id });
  const exchange = whole ?? listed.find((each) => String(each.id) === id);
  const attempts = exchange && (await get("journal", { call: exchange.call, limit: MAX_ATTEMPTS, bodies: false }));
  return () => {
    open = { id, exchange, attempts, isForgotten: !whole };
  };
}

// An exchange that has ended never changes, so it is drawn once.
export function draw({ exchange: id }) {
  const dialog = byId("details");
  if (id === undefined) {
    open = {};
    dialog.close();
  } else if (id === open.id && !open.isDrawn) {
    open.isDrawn = true;
    const close = button("Close", null, () => dialog.close());
    const content = open.exchange ? details(open) : quiet("It is no longer in the journal.");
    render(dialog, [h("div", { class: "row" }, h("h2", {}, `Exchange ${id}`), close), h("div", { key: id }, content)]);
    if (!dialog.open) dialog.showModal();
    dialog.scrollTo(0, 0);
  }
}

function details({ exchange, attempts, isForgotten }) {
  const { request_body: request, reply_body: reply, changes: _, ...record } = exchange;
  const kind = kindOf(exchange);
  return [
    h(
      "p",
      {},
      h("b", { class: kind }, `${resultOf(exchange)}: ${KINDS[kind]}`),
      " ",
      h("code", {}, requestOf(exchange)),
    ),
    exchange.error && h("p", { class: "bad" }, exchange.error),
    isForgotten && quiet("The journal has forgotten it since the list was loaded, with any bodies."),
    exchange.toxics.length > 0 && [h("h3", {}, "What the toxics did"), changes(exchange), exchange.toxics.map(toxic)],
    exchange.skipped.map(({ name, reason }) => quiet(`${name} was drawn, but could not act: ${reason}.`)),
    attempts.length > 1 && [h("h3", {}, "The attempts of its call"), exchangeTable(attempts, {}, exchange.id)],
    h("h3", {}, "Facts"),
    facts(exchange),
    body("The request's body", request, exchange.request_bytes),
    body("The reply's body", reply, exchange.reply_bytes),
    h(
      "details",
      {},
      h("summary", {}, "Its record, as JSON"),
      h("pre", { tabindex: 0 }, JSON.stringify(record, null, 2)),
    ),
    !server.about.journal.body_size && quiet("For whole texts and bodies, set journal: {bodies: true} in the config."),
  ];
}

function changes({ changes: { request, reply, partial } = {} }) {
  const isUnread = partial && !reply.before;
  const answered = partial ? "The upstream answered, as far as it was read" : "The upstream answered";
  return [
    request && comparison(["Before: the client sent", "After: the upstream got"], [request.before, request.after]),
    isUnread && quiet("The body of the upstream's reply was not read."),
    reply &&
      !isUnread &&
      comparison([`Before: ${answered.toLowerCase()}`, "After: the client got"], [reply.before, reply.after]),
  ];
}

// A hallucination lists what it has planted, even where no body is kept.
function toxic({ name, type, effect, detail }) {
  const { planted = [], ...rest } = detail ?? {};
  const row = ({ was, now }) => ({ cells: [was === null ? "(nothing)" : h("del", {}, was), h("ins", {}, now)] });
  return [
    h("p", {}, h("b", {}, name), ` (${type}): ${effect} `, h("small", {}, settings(rest).join(", "))),
    planted.length > 0 && table(["Before", "After"], planted.map(row), { class: "planted" }),
  ];
}

function facts(exchange) {
  const { tokens, cost, first_token_ms: firstToken } = exchange;
  const all = {
    Arrived: moment(exchange.time),
    Took: duration(exchange.duration_ms) + (firstToken === null ? "" : `, first token after ${duration(firstToken)}`),
    Proxy: exchange.proxy,
    Route: exchange.route,
    Agent: exchange.agent,
    Model: exchange.model,
    Attempt: `${exchange.attempt} of call ${exchange.call}${exchange.by_playbook ? ", sent by a playbook" : ""}`,
    Upstream:
      exchange.upstream_status === null ? "gave no reply, or was not asked" : `answered ${exchange.upstream_status}`,
    Size: `${counted(exchange.request_bytes, "byte")} sent, ${number(exchange.reply_bytes)} received`,
    Tokens: tokens && `${number(tokens.input)} in, ${number(tokens.output)} out${cost === null ? "" : `, $${cost}`}`,
    Trace: exchange.trace_id,
  };
  const known = Object.entries(all).filter(([, value]) => value);
  return h(
    "dl",
    {},
    known.map(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]),
  );
}

function body(name, text, size) {
  if (!text) return null;
  const kept = server.about.journal.body_size;
  // A compressed body has more bytes than were sent.
  const isCut = size > kept || new TextEncoder().encode(text).length >= kept;
  const note = isCut ? `, cut to its first ${counted(kept, "byte")}` : "";
  return h(
    "details",
    {},
    h("summary", {}, name + note),
    h("pre", { tabindex: 0 }, cut(indented(text), MAX_BODY_LENGTH)),
  );
}

function indented(text) {
  try {
    return JSON.stringify(parse(text), null, 2);
  } catch {
    return text;
  }
}
