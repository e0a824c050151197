// Each SLO's status, with its budget and its burn rate over time.

import { call, path } from "./api.js";
import { ceiling, chart } from "./chart.js";
import { h } from "./dom.js";
import { action } from "./feedback.js";
import { clock, exactPercent, number, percent } from "./format.js";
import { drawnEnd, follows, history } from "./history.js";
import { isAdmin } from "./rights.js";
import { server } from "./server.js";
import { button, quiet } from "./widgets.js";

// Past this many, an SLO has its figures and no charts.
const MAX_CHARTED = 12;
// A line has about this many points, and each of those tells its value.
const MAX_POINTS = 90;

const times = (rate) => `${+rate.toFixed(1)}×`;

export function slos(period) {
  if (!server.slos.length) return quiet("There is no SLO. Add one under slos: in the config.");
  return server.slos.map((slo, index) => card(slo, index, period));
}

function card(slo, index, period) {
  const [window] = Object.keys(slo.burn_rates);
  const count = slo.good + slo.bad;
  const state = count ? `${percent(slo.indicator, slo.objective)} good of ${number(count)}` : "No events";
  const circuit = slo.circuit && slo.circuit !== "closed" ? `, circuit ${slo.circuit}` : "";
  const stopped = slo.chaos_stopped ? ", has stopped chaos" : "";
  const reset = action(() => call("POST", path("slos", slo.name, "reset")));
  const runs = index < MAX_CHARTED ? runsOf(slo.name, period) : undefined;
  const figure = (key, title, text, current) =>
    h(
      "figure",
      {},
      h("figcaption", {}, `${title} `, h("b", {}, count ? text(current) : "–")),
      runs && line({ id: `${key}-${index}`, label: `${title} of ${slo.name}, over time`, period, runs, key, text }),
    );
  return h(
    "article",
    { key: slo.name, "aria-label": slo.name },
    h("div", { class: "row" }, h("h3", {}, slo.name), h("b", { class: slo.status }, slo.status + circuit + stopped)),
    quiet(`The objective is ${exactPercent(slo.objective)} over ${slo.window}`),
    quiet(state),
    (stopped || circuit) && isAdmin() ? button("Reset this SLO", `Reset ${slo.name}`, reset) : null,
    h(
      "div",
      { class: "charts" },
      figure("budget_remaining", "Budget left", percent, slo.budget_remaining),
      figure("burn_rate", `Burn over ${window}`, times, slo.burn_rates[window] ?? 0),
    ),
  );
}

// The stretches of readings that may be joined by a line. A window with no events has a whole budget, and so has a
// server that has just restarted. Neither is a recovery, so no line leads there.
function runsOf(name, period) {
  const runs = [];
  let earlier;
  for (const point of history.points.filter(({ end }) => end > period.start)) {
    const reading = Object.hasOwn(point.slos, name) ? point.slos[name] : undefined;
    if (!reading?.events || drawnEnd(point) !== point.end) {
      earlier = undefined;
      continue;
    }
    const hasRestarted = (time) => Date.parse(time) > earlier.start && Date.parse(time) <= point.end;
    if (!earlier || !follows(earlier, point) || server.starts.some(hasRestarted)) runs.push([]);
    runs.at(-1).push({ ...reading, at: point.end });
    earlier = point;
  }
  return runs;
}

function line({ runs, key, text, ...frame }) {
  const values = runs.flat().map((reading) => reading[key]);
  const lowest = Math.min(0, ...values);
  const low = lowest < 0 ? -ceiling(-lowest) : 0;
  const high = ceiling(Math.max(1, ...values));
  const isZeroClear = low < 0 && low > -3;
  const ticks = [low, ...(isZeroClear ? [0] : []), high].map((value) => [value, text(value)]);
  const stride = Math.ceil(values.length / MAX_POINTS);
  const plot = (scale) =>
    runs.map((run) => {
      const points = run.map((each) => `${(scale.share(each.at) * 1000).toFixed(1)},${scale.y(each[key])}`);
      const dot = (each, index) =>
        h(
          "circle",
          { cx: scale.x(each.at), cy: scale.y(each[key]), r: 2.5, class: index ? "reading" : "reading last" },
          h("title", {}, `${clock(each.at)}: ${text(each[key])}`),
        );
      // A polyline takes no percentages, so it is stretched to the width by a frame of its own.
      const stretched = { viewBox: `0 0 1000 ${scale.bottom}`, height: scale.bottom, preserveAspectRatio: "none" };
      const dotted = run.toReversed().filter((_, index) => index % stride === 0);
      return [h("svg", stretched, h("polyline", { points: points.join(" ") })), dotted.map(dot)];
    });
  return chart({ ...frame, ticks, height: 64, plot });
}
