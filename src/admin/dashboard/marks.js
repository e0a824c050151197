// Puts the changes of the audit trail into words, and finds the phases of scenarios among them.

import { history } from "./history.js";
import { now, server } from "./server.js";

const VERBS = {
  add: "added",
  remove: "removed",
  change: "changed",
  start: "started",
  stop: "stopped",
  abort: "aborted",
  end: "ended",
  reset: "reset",
  clear: "cleared",
  reload: "reloaded",
  refuse: "refused",
  restore: "restored",
  withdraw: "lost a proxy",
  stop_chaos: "stopped chaos",
  resume_chaos: "resumed chaos",
  open: "opened its circuit",
  close: "closed its circuit",
};
// A chart that has no room for every label keeps these.
const MAJOR = new Set([
  "chaos.change",
  "scenario.stop",
  "scenario.abort",
  "slo.stop_chaos",
  "circuit.open",
  "slo.reset",
  "server.start",
]);

export const isMajor = (mark) => MAJOR.has(mark.action);

export function describe({ action, target, phase, enabled }) {
  const name = target.replace(/^proxies\/.*?\/toxics\/|^(proxies|scenarios|slos)\//, "");
  if (action === "chaos.change" && enabled !== undefined) return enabled ? "chaos resumed" : "chaos stopped";
  if (enabled !== undefined) return `${name} ${enabled ? "on" : "off"}`;
  if (phase !== undefined) return `${name}: phase ${phase}`;
  const verb = action.split(".").at(-1);
  return `${name} ${VERBS[verb] ?? verb}`;
}

// With the server's own starts, oldest first.
export function allMarks() {
  const starts = server.starts.map((time) => ({
    time,
    at: Date.parse(time),
    action: "server.start",
    target: "server",
  }));
  return [...history.marks, ...starts].sort((a, b) => a.at - b.at);
}

// Each has a `name`, a `start` and an `end`.
export function phases(marks) {
  const all = [];
  const open = new Map();
  const close = (target, end) => {
    if (open.has(target)) open.get(target).end = end;
    open.delete(target);
  };
  for (const mark of marks) {
    if (mark.action === "server.start") {
      for (const target of open.keys()) close(target, mark.at);
    } else if (/^scenario\.(phase|stop|abort|end)$/.test(mark.action)) {
      close(mark.target, mark.at - (mark.settling_ms ?? 0));
    }
    if (mark.action === "scenario.phase") {
      all.push({ name: mark.phase, title: describe(mark), start: mark.at, end: now() });
      open.set(mark.target, all.at(-1));
    }
  }
  return all;
}
