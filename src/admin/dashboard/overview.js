// The first view: traffic and budgets over time, the toxics' switches, and the way to what has gone wrong.

import { get } from "./api.js";
import { ceiling, chart } from "./chart.js";
import { h } from "./dom.js";
import { summary } from "./findings.js";
import { clock, counted, moment, number, percent } from "./format.js";
import { drawnEnd, follows, history, load as loadHistory } from "./history.js";
import { address } from "./location.js";
import { allMarks, describe } from "./marks.js";
import { firstSteps, load as loadProxies, switches } from "./proxies.js";
import { KINDS, kindOf } from "./requests.js";
import { now, server } from "./server.js";
import { slos } from "./slos.js";
import { filter, panel, quiet, table } from "./widgets.js";

export const title = "Overview";

const MINUTE_MS = 60_000;
const PERIODS = [5, 15, 60];
const MAX_BARS = 120;
const MAX_CHANGES = 12;
const MAX_RATES = 20;

let findings;
let rates;

export async function load() {
  const answers = await Promise.all([loadHistory(), loadProxies(), get("findings"), get("metrics/chaos")]);
  const [takeHistory, takeProxies, ...lists] = answers;
  return () => {
    takeHistory();
    takeProxies();
    [findings, rates] = lists;
  };
}

// Nothing above the switches changes its height when one is clicked, so they stay under the pointer.
export function draw(filters) {
  const period = periodOf(filters.minutes);
  const isUnused = !rates.requests && !server.about.in_flight;
  return [
    isUnused &&
      panel("start", server.starts.length > 1 ? "No requests since the restart" : "No requests yet", firstSteps()),
    h(
      "div",
      { class: "columns" },
      h("div", {}, panel("timeline", "Traffic", traffic(period)), panel("slos", "SLOs", slos(period))),
      panel("toxics", "Toxics", switches()),
      h(
        "div",
        {},
        panel("findings", "Findings", summary(findings)),
        panel("marks", "Changes in this period", changes(period)),
        panel("rates", "Injection rates since the start", injectionRates()),
      ),
    ),
  ];
}

// By default the chart grows with what there is to show.
function periodOf(minutes) {
  const end = now();
  const known = end - (history.points[0]?.start ?? end);
  const fitting = Math.min(Math.max(known * 1.02, MINUTE_MS), 15 * MINUTE_MS);
  return { start: end - (PERIODS.includes(+minutes) ? minutes * MINUTE_MS : fitting), end };
}

// Neighbouring steps share a bar where there are too many.
function barsOf(period) {
  const length = (period.end - period.start) / MAX_BARS;
  const bars = [];
  let earlier;
  for (const point of history.points.filter(({ end }) => end > period.start)) {
    const slot = Math.floor(point.start / length);
    if (bars.at(-1)?.slot !== slot || !follows(earlier, point)) bars.push({ slot, start: point.start, counts: {} });
    const bar = bars.at(-1);
    bar.end = drawnEnd(point);
    for (const each of point.requests) bar.counts[kindOf(each)] = (bar.counts[kindOf(each)] ?? 0) + each.count;
    earlier = point;
  }
  return bars;
}

const sum = (counts) => counts.reduce((total, count) => total + count, 0);
// The step in progress may have only just begun.
const perSecond = (count, bar) => count / Math.max(1, (bar.end - bar.start) / 1000);

function traffic(period) {
  const bars = barsOf(period);
  const high = ceiling(Math.max(1, ...bars.map((bar) => perSecond(sum(Object.values(bar.counts)), bar))));
  const ticks = [0, high / 2, high].map((value) => [value, value ? `${number(value)}/s` : "0"]);
  const plot = (scale) => bars.map((bar) => stack(bar, scale));
  const legend = Object.entries(KINDS).map(([kind, text]) => {
    const count = sum(bars.map((bar) => bar.counts[kind] ?? 0));
    return h("span", { class: kind }, `■ ${text}: ${number(count)}`);
  });
  const waiting = server.about.in_flight;
  const periods = PERIODS.map((minutes) => [String(minutes), `${minutes} minutes`]);
  return [
    h(
      "div",
      { class: "row" },
      h("a", { href: address("traffic") }, `${counted(waiting, "request")} in progress`),
      filter("Period", "minutes", periods, { any: "To fit" }),
    ),
    chart({ id: "requests", label: "Requests a second, over time", period, ticks, height: 130, hasLabels: true, plot }),
    h("p", { class: "legend" }, legend),
  ];
}

// Failures are at the bottom, where a few of them can still be seen.
function stack(bar, scale) {
  const kinds = Object.keys(KINDS).filter((kind) => bar.counts[kind]);
  const figures = kinds.map((kind) => `${KINDS[kind]}: ${number(bar.counts[kind])}`);
  const place = { x: scale.x(bar.start), width: scale.width(bar.start, Math.max(bar.end, bar.start + 300)) };
  let bottom = scale.bottom;
  const parts = kinds.toReversed().map((kind) => {
    const height = Math.max(2, scale.bottom - scale.y(perSecond(bar.counts[kind], bar)));
    bottom -= height;
    return h("rect", { key: kind, class: kind, ...place, y: bottom, height });
  });
  const onclick = () => location.assign(address("traffic", { until: new Date(bar.end).toISOString() }));
  const tip = h("title", {}, [`${clock(bar.start)} to ${clock(bar.end)}`, ...figures].join("\n"));
  return kinds.length > 0 && h("g", { key: bar.start, class: "bar", onclick }, tip, parts);
}

function changes(period) {
  const marks = allMarks().filter(({ at }) => at > period.start);
  const item = (mark) =>
    h(
      "li",
      { key: `${mark.time} ${mark.id}` },
      h("time", {}, moment(mark.at)),
      h("span", {}, describe(mark), mark.caller && h("small", {}, ` by ${mark.caller.name}`)),
    );
  return [
    marks.length ? h("ul", { class: "events" }, marks.slice(-MAX_CHANGES).toReversed().map(item)) : quiet("None."),
    h("a", { href: address("changes") }, "All changes"),
  ];
}

function injectionRates() {
  if (!rates.by_route.length) return quiet("No request has ended yet.");
  return [
    rateTable("Agent", rates.by_agent, ({ agent }) => [agent ?? "(none)", { agent: agent ?? "" }]),
    rateTable("Route", rates.by_route, ({ proxy, route }) => [`${proxy}: ${route}`, { proxy, route }]),
  ];
}

// The busiest rows are kept, in an order that traffic does not change.
function rateTable(heading, all, identify) {
  const busiest = new Set(
    all.toSorted((a, b) => b.injected - a.injected || b.requests - a.requests).slice(0, MAX_RATES),
  );
  const row = (each) => {
    const [name, filters] = identify(each);
    // That name stands for all those past `limits.label_values`, and no request has it.
    const hasRequests = !Object.values(filters).includes("_overflow");
    const link = (text, more, label) =>
      hasRequests ? h("a", { href: address("traffic", { ...filters, ...more }), "aria-label": label }, text) : text;
    const injected = link(number(each.injected), { injected: true }, `${number(each.injected)} injected of ${name}`);
    return {
      key: JSON.stringify(filters),
      cells: [h("span", { title: name }, link(name)), number(each.requests), injected, percent(each.rate)],
    };
  };
  const columns = [
    [heading, "clipped"],
    ["Requests", "figure"],
    ["Injected", "figure"],
    ["Rate", "figure"],
  ];
  return [
    table(columns, all.filter((each) => busiest.has(each)).map(row)),
    all.length > MAX_RATES && quiet(`These are the busiest of ${number(all.length)}.`),
  ];
}
