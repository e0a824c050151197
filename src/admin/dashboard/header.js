// What is true of the whole server, and the switch that stops all chaos.

import { call, get, path, Refusal } from "./api.js";
import { h } from "./dom.js";
import { action } from "./feedback.js";
import { counted, duration, moment } from "./format.js";
import { address } from "./location.js";
import { isAdmin, mayOperate, mayStopChaos } from "./rights.js";
import { progressOf } from "./scenarios.js";
import { isSilent, now, server } from "./server.js";
import { button } from "./widgets.js";

// A restart, and a scenario that has ended, are pointed out for this long.
const RECENT_MS = 15 * 60 * 1000;

export function header(tabs) {
  const link = ({ name, title, isCurrent }) =>
    h("a", { href: address(name), "aria-current": isCurrent && "page" }, title);
  const isKnown = server.about !== undefined;
  const [text, style] = state();
  return [
    h("h1", {}, "toxiagent"),
    h("div", { class: "state" }, h("span", { id: "state", role: "status", class: style }, text), isKnown && resume()),
    isKnown && mayStopChaos() && stop(),
    h("nav", { "aria-label": "Views" }, tabs.map(link)),
    isKnown && identity(),
    h("div", { id: "notices" }, isKnown && !isSilent() && notices()),
  ];
}

function state() {
  if (server.failure instanceof Refusal && server.failure.status === 401) return ["A token is needed", "bad"];
  if (isSilent()) {
    const since = server.answered ? ` This page is out of date since ${moment(server.answered)}.` : "";
    const why = server.failure instanceof Refusal ? `answers ${server.failure.status}` : "is not answering";
    return [`The server ${why}.${since}`, "bad"];
  }
  if (!server.about) return ["Connecting…", "quiet"];
  const { enabled, level } = server.chaos;
  if (!enabled) return ["Chaos is stopped", "ok"];
  const toxics = server.proxies.flatMap((proxy) => (proxy.enabled ? proxy.toxics : []));
  const active = toxics.filter((toxic) => toxic.enabled && !toxic.stats.spent).length;
  const tripped = server.slos.filter((slo) => slo.chaos_stopped);
  if (tripped.length) {
    const stopped = `The SLO ${tripped.map((slo) => slo.name).join(" and ")} has stopped chaos`;
    const isEverywhere = tripped.some((slo) => !slo.match && !slo.except);
    return [
      isEverywhere ? stopped : `${stopped} on its own traffic only. Elsewhere: ${counted(active, "active toxic")}`,
      "bad",
    ];
  }
  const scaled = level === 1 ? "" : ` at level ${level}`;
  return [`Chaos is on${scaled}: ${counted(active, "active toxic")}`, active && level ? "injected" : "quiet"];
}

// It keeps its place once it has done its work, so that no other control ever comes under a second click.
function stop() {
  const stopAll = async () => {
    await call("PATCH", "chaos", { enabled: false });
    const own = (await get("scenarios")).filter(({ running, proxies }) => running && proxies.every(mayOperate));
    await Promise.all(own.map(({ name }) => call("POST", path("scenarios", name, "stop"))));
  };
  const hasWork = server.scenarios.some(({ running, proxies }) => running && proxies.every(mayOperate));
  const isDone = !server.chaos.enabled && !hasWork && !isSilent();
  return button("Stop all chaos", null, action(stopAll), { id: "stop", class: "danger", "aria-disabled": `${isDone}` });
}

function resume() {
  const switchOn = action(() => call("PATCH", "chaos", { enabled: true }));
  return !server.chaos.enabled && !isSilent() && isAdmin() && button("Resume chaos", null, switchOn);
}

function identity() {
  if (!sessionStorage.token) return null;
  const { name, role, proxies } = server.about.caller;
  const signOut = () => {
    delete sessionStorage.token;
    location.reload();
  };
  const scope = proxies ? ` on ${proxies.join(", ")}` : "";
  return h("small", { class: "identity" }, `${name} (${role}${scope}) `, button("Sign out", null, signOut));
}

function notices() {
  const notice = (key, style, ...content) => h("p", { key, class: style }, ...content);
  const all = [];
  for (const scenario of server.scenarios.filter((each) => each.running)) {
    const link = h("a", { href: address("scenarios", { show: scenario.name }) }, scenario.name);
    all.push(notice(`run ${scenario.name}`, "injected", link, ` is running, ${progressOf(scenario)}`));
  }
  const ended = server.scenarios.filter((each) => now() - Date.parse(each.ended) < RECENT_MS);
  const latest = ended.toSorted((a, b) => Date.parse(a.ended) - Date.parse(b.ended)).at(-1);
  if (latest) {
    const link = h("a", { href: address("scenarios", { show: latest.name }) }, "See its result");
    const verb = { settling: "is settling", finished: "has finished" }[latest.state] ?? `was ${latest.state}`;
    all.push(notice("ended", latest.state === "aborted" ? "bad" : "", `${latest.name} ${verb}. `, link));
  }
  for (const slo of server.slos.filter(({ circuit }) => circuit && circuit !== "closed")) {
    all.push(notice(`circuit ${slo.name}`, "bad", `The SLO ${slo.name} has opened its circuit, and refuses requests.`));
  }
  if (server.about.store_up === false) {
    all.push(notice("store", "bad", "The store is down, so a change reaches only this replica."));
  }
  const age = now() - Date.parse(server.about.started);
  if (server.starts.length > 1 && age < RECENT_MS) {
    all.push(
      notice("restart", "bad", `The server restarted ${duration(age)} ago, at ${moment(server.about.started)}.`),
    );
  }
  return all;
}
