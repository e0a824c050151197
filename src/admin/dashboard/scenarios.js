// Each scenario, with its switch and the result of its latest run.

import { call, get, path } from "./api.js";
import { byId, h } from "./dom.js";
import { action } from "./feedback.js";
import { counted, duration, moment, number, percent } from "./format.js";
import { mayOperate } from "./rights.js";
import { server } from "./server.js";
import { button, filter, panel, quiet, table } from "./widgets.js";

export const title = "Scenarios";

// By name, each scenario that has run, as the server shows it with its report.
let runs = new Map();
// The scenario that the address last led to.
let visited;

export async function load() {
  const fetchRun = async ({ name, state, started }) => {
    const known = runs.get(name);
    // A final report never changes.
    const stands = known?.outcome && known.state === state && known.started === started;
    return [name, stands ? known : await get(path("scenarios", name))];
  };
  const all = await get("scenarios");
  const fresh = await Promise.all(all.filter(({ state }) => state).map(fetchRun));
  return () => {
    runs = new Map(fresh);
  };
}

export function progressOf({ phase, left }) {
  // A scenario with no phases has no end of its own.
  if ((left?.phase_ms ?? left?.phase_requests) == null) return "until it is stopped";
  const inPhase = left.phase_ms === null ? counted(left.phase_requests, "request") : duration(left.phase_ms);
  const hasMore = left.total_ms !== null && left.total_ms > left.phase_ms;
  return `in phase ${phase} with ${inPhase} left${hasMore ? ` (${duration(left.total_ms)} in all)` : ""}`;
}

export function draw({ proxy, show }) {
  const names = server.proxies.map(({ name }) => name);
  const own = names.filter(mayOperate);
  // A token for some proxies cannot start a scenario on all of them.
  const scope = proxy ?? (own.length < names.length ? own[0] : undefined);
  const [any, ...others] = own.length < names.length ? own : ["Every proxy", ...own];
  if (show !== visited) requestAnimationFrame(() => byId(`scenario-${show}`)?.scrollIntoView());
  visited = show;
  return [
    own.length > 0 && h("div", { class: "filters" }, filter("Start on", "proxy", others, { any })),
    panel(
      "scenarios",
      "Scenarios",
      !server.chaos.enabled && h("p", { class: "bad" }, "Chaos is stopped, so a scenario would inject nothing."),
      server.scenarios.map((scenario) => card(scenario, own.length > 0, scope)),
    ),
  ];
}

function card(scenario, mayStart, proxy) {
  const { name, description, running, proxies } = scenario;
  const start = () => call("POST", path("scenarios", name, "start"), { proxy });
  const stop = () => call("POST", path("scenarios", name, "stop"));
  const [verb, run] = running ? ["Stop", stop] : ["Start", start];
  const isAllowed = running ? proxies.every(mayOperate) : mayStart;
  return h(
    "article",
    { key: name, id: `scenario-${name}`, class: "scenario", "aria-label": name },
    h("div", { class: "row" }, h("h3", {}, name), isAllowed && button(verb, `${verb} ${name}`, action(run))),
    quiet(description),
    runs.get(name)?.report && result(runs.get(name)),
  );
}

function result(run) {
  const { report, running, outcome, passed, started, started_by: starter } = run;
  const verdict = passed ? ["PASS", "ok"] : report.state === "stopped" ? ["STOPPED", "injected"] : ["FAIL", "fail"];
  const progress = running ? `Running, ${progressOf(run)}` : "Settling: its open calls have yet to end.";
  const expectation = ({ expect, holds, seen }) =>
    h(
      "li",
      {},
      h("b", { class: holds ? "ok" : "fail" }, holds ? "held" : "broken"),
      h("span", {}, `${expect}: ${seen}`),
    );
  return [
    outcome
      ? h("p", {}, h("b", { class: verdict[1] }, verdict[0]), ` It ${outcome}.`)
      : h("p", { class: "injected" }, progress),
    started && quiet(`${starter?.name ?? "The server"} started it at ${moment(started)}.`),
    report.chaos_was_off && h("p", { class: "bad" }, "Its faults were off for some of the time."),
    report.partial && h("p", { class: "bad" }, "Some replica's traffic may be missing."),
    phaseTable(report.phases),
    report.phases.flatMap((phase) => (phase.comparisons ?? []).map((each) => quiet(controlText(phase, each)))),
    outcome && report.expectations.length > 0 && h("ul", { class: "events" }, report.expectations.map(expectation)),
  ];
}

function phaseTable(phases) {
  const columns = [
    "Phase",
    ["Lasted", "figure minor"],
    ["Attempts", "figure"],
    ["Injected", "figure"],
    ["Attempts ok", "figure minor"],
    ["Calls ok", "figure"],
    ["Latency p95", "figure minor"],
  ];
  const row = (phase) => ({
    cells: [
      phase.name,
      duration(phase.duration_ms),
      number(phase.attempts),
      number(phase.injected),
      percent(phase.attempt_success),
      percent(phase.call_success),
      phase.latency_p95_ms == null ? "–" : duration(phase.latency_p95_ms),
    ],
  });
  return table(columns, phases.map(row));
}

function controlText(phase, { measure, faulted, control }) {
  const estimate = ({ value, interval: [low, high] }) => `${percent(value)} (${percent(low)} to ${percent(high)})`;
  return `In ${phase.name}, ${measure} was ${estimate(faulted)} with faults, and ${estimate(control)} in the control group.`;
}
