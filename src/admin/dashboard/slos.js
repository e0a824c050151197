// Each SLO's status, with its budget and burn rate since the page was opened.

import { draw, el, percent, quiet } from "./dom.js";

const SPAN_MS = 5 * 60 * 1000;
const SHORTEST_SPAN_MS = 30 * 1000;
let readings = [];

export function drawSlos(slos) {
  const now = Date.now();
  readings = [...readings.filter(({ at }) => at > now - SPAN_MS), { at: now, slos }];
  draw("slos", now, () => (slos.length ? el("div", { class: "cards" }, slos.map(card)) : quiet("There is no SLO.")));
}

function card(slo) {
  const [window] = Object.keys(slo.burn_rates);
  const burn = (reading) => reading.burn_rates[window];
  const budget = (reading) => reading.budget_remaining ?? 1;
  const circuit = slo.circuit && slo.circuit !== "closed" ? `, circuit ${slo.circuit}` : "";
  const count = slo.good + slo.bad;
  const state = count ? `${percent(slo.indicator)} good of ${count}` : "No events";
  return el(
    "article",
    { "aria-label": slo.name },
    el("div", { class: "row" }, el("h3", {}, slo.name), el("b", { class: slo.status }, slo.status + circuit)),
    quiet(`${state}; the objective is ${percent(slo.objective)} over ${slo.window}`),
    el(
      "div",
      { class: "charts" },
      chart("Budget left", percent(slo.budget_remaining), slo.name, budget, 0),
      chart(`Burn over ${window}`, `${+(burn(slo) ?? 0).toFixed(1)}×`, slo.name, burn, 1),
    ),
  );
}

// `mark` is where the dashed line goes: an empty budget, or the burn that lasts exactly one window.
function chart(title, current, name, read, mark) {
  const series = readings.flatMap(({ at, slos }) =>
    slos.filter((slo) => slo.name === name).map((slo) => [at, read(slo) ?? 0]),
  );
  const values = series.map(([, value]) => value);
  const [low, high] = [Math.min(0, ...values), Math.max(1, ...values)];
  const [end, span] = [series.at(-1)[0], Math.max(series.at(-1)[0] - series[0][0], SHORTEST_SPAN_MS)];
  const y = (value) => 92 - ((value - low) / (high - low)) * 84;
  const points = series.map(([at, value]) => `${100 - ((end - at) / span) * 100},${y(value)}`).join(" ");
  return el(
    "figure",
    {},
    el("figcaption", {}, `${title} `, el("b", {}, current)),
    el(
      "svg",
      { viewBox: "0 0 100 100", preserveAspectRatio: "none", role: "img", "aria-label": `${title}, over time` },
      el("line", { x1: 0, x2: 100, y1: y(mark), y2: y(mark) }),
      el("polyline", { points }),
    ),
  );
}
