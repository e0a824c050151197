import { act, call, path } from "./api.js";
import { button, byId, draw, el, percent, quiet, table } from "./dom.js";
import { drawSlos } from "./slos.js";
import { drawToxics } from "./toxics.js";
import { drawTraffic, evidence, SHOWN } from "./traffic.js";

const EVERY_MS = 1000;
const ROUTES = ["chaos", "proxies", "slos", "findings", "scenarios", "metrics/chaos", `journal?limit=${SHOWN}`];
let latest = 0;

async function refresh() {
  const turn = ++latest;
  try {
    const [chaos, proxies, slos, findings, scenarios, rates, journal] = await Promise.all(
      ROUTES.map((route) => call("GET", route)),
    );
    if (turn !== latest) return;
    const state = chaos.enabled ? `Chaos is on at level ${chaos.level}` : "Chaos is off";
    say(`${state}, seed ${JSON.stringify(chaos.seed)}`);
    draw("switch", chaos.enabled, masterSwitch);
    drawSlos(slos);
    drawTraffic(journal);
    drawToxics(proxies);
    draw("findings", findings.slice(-50).reverse(), listFindings);
    draw("rates", rates, listRates);
    draw("scenarios", [scenarios.map(({ report, ...rest }) => rest), chaos.enabled], listScenarios);
  } catch (error) {
    say(error instanceof TypeError ? "The server is not answering, so this is out of date" : error.message);
  }
}

function say(state) {
  if (byId("state").textContent !== state) byId("state").textContent = state;
}

function masterSwitch(isOn) {
  const stop = async () => {
    await call("PATCH", "chaos", { enabled: false });
    const running = (await call("GET", "scenarios")).filter((scenario) => scenario.running);
    await Promise.all(running.map(({ name }) => call("POST", path("scenarios", name, "stop"))));
  };
  const resume = () => call("PATCH", "chaos", { enabled: true });
  const text = isOn ? "Stop all chaos" : "Resume chaos";
  return button(text, text, act(isOn ? stop : resume), { style: isOn ? "danger" : "primary", place: "switch" });
}

function listFindings(findings) {
  if (!findings.length) return quiet("None. What the agent does wrong will be listed here.");
  const entry = ({ severity, kind, proxy, route, agent, message, advice, evidence: ids }) => [
    el("h3", {}, el("span", { class: severity }, severity.toUpperCase()), ` ${kind}`),
    el("p", {}, `${[agent, proxy, route].filter(Boolean).join(", ")}: ${message} `, ids.slice(0, 4).map(evidence)),
    quiet(advice),
  ];
  return el("div", { class: "scroll" }, findings.map(entry));
}

function listRates({ by_agent, by_route }) {
  if (!by_route.length) return quiet("No requests yet.");
  const grid = (title, rows, name) =>
    table(
      [title, "Requests", "Injected", "Rate"],
      rows.map((row) => [name(row), row.requests, row.injected, percent(row.rate)]),
    );
  return [
    by_agent.length > 0 && grid("Agent", by_agent, (row) => row.agent || "(none)"),
    grid("Route", by_route, (row) => `${row.proxy}: ${row.route}`),
  ];
}

function listScenarios([scenarios, isOn]) {
  const row = ({ name, description, running, phase }) => {
    const verb = running ? "Stop" : "Start";
    const change = act(() => call("POST", path("scenarios", name, verb.toLowerCase())));
    const state = running ? el("span", { class: "injected" }, `running: ${phase}`) : el("small", {}, description);
    const control = button(verb, `${verb} ${name}`, change, { place: name });
    return el("div", { class: "row" }, el("p", {}, el("b", {}, name), " ", state), control);
  };
  return [!isOn && quiet("Chaos is off, so these inject nothing."), el("div", { class: "scroll" }, scenarios.map(row))];
}

addEventListener("changed", refresh);
for (;;) {
  if (!byId("login").open) await refresh();
  await new Promise((wake) => setTimeout(wake, EVERY_MS));
}
