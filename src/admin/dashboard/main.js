// Asks the server once a second, and draws the header and the view that the address names.

import { Refusal } from "./api.js";
import * as changes from "./changes.js";
import { byId, h, render } from "./dom.js";
import * as exchange from "./exchange.js";
import * as findings from "./findings.js";
import { header } from "./header.js";
import { address, current } from "./location.js";
import * as overview from "./overview.js";
import * as proxies from "./proxies.js";
import * as scenarios from "./scenarios.js";
import { isSilent, load, page, server } from "./server.js";
import * as traffic from "./traffic.js";
import { quiet } from "./widgets.js";

const EVERY_MS = 1000;
// Each has a `title`, a `load` and a `draw`.
const VIEWS = new Map(Object.entries({ overview, traffic, findings, toxics: proxies, scenarios, changes }));

let started = 0;
let shown = 0;
// The view whose data has been loaded, and why the server has refused that, if it has.
let loaded = {};

const viewOf = (name) => VIEWS.get(name) ?? overview;

async function refresh() {
  const turn = ++started;
  const { view, filters } = current();
  server.waitingSince ??= Date.now();
  let refusal;
  // An address that was typed may have a filter that the server refuses, and the rest of the page must still work.
  const orRefusal = (error) => {
    if (!(error instanceof Refusal) || error.status !== 400) throw error;
    refusal = error.message;
    return () => {};
  };
  try {
    const parts = [load(), viewOf(view).load(filters).catch(orRefusal), exchange.load(filters).catch(orRefusal)];
    const answers = await Promise.all(parts);
    if (turn < shown) return;
    for (const takeOn of answers) takeOn();
    loaded = { view: viewOf(view), refusal };
    server.failure = undefined;
  } catch (error) {
    if (turn < shown) return;
    server.failure = error;
  }
  shown = turn;
  server.waitingSince = undefined;
  draw();
}

function draw() {
  const { view, filters } = current();
  const wanted = viewOf(view);
  const tabs = [...VIEWS].map(([name, each]) => ({ name, title: each.title, isCurrent: each === wanted }));
  document.title = `${wanted.title} · toxiagent`;
  document.body.classList.toggle("stale", isSilent());
  render(byId("header"), header(tabs));
  document.documentElement.style.scrollPaddingTop = `${byId("header").offsetHeight + 10}px`;
  if (loaded.view !== wanted)
    return render(byId("main"), [quiet(isSilent() ? "This view cannot be loaded." : "Loading…")]);
  if (loaded.refusal) {
    const afresh = h("a", { href: address(view) }, "Clear its filters.");
    return render(byId("main"), [
      h("p", { class: "bad", role: "alert" }, `This address is wrong: ${loaded.refusal}. `, afresh),
    ]);
  }
  render(byId("main"), [h("div", { key: view, class: "view" }, wanted.draw(filters))]);
  exchange.draw(filters);
}

Object.assign(page, { refresh, draw });
addEventListener("hashchange", () => {
  if (loaded.view !== viewOf(current().view)) scrollTo(0, 0);
  draw();
  refresh();
});
byId("login").addEventListener("close", refresh);
// A server that has frozen gives no answer after which to draw.
setInterval(() => isSilent() && draw(), EVERY_MS);
draw();
for (;;) {
  // A view that cannot be drawn must not end this loop, or the header would go on showing old news.
  if (!byId("login").open) await refresh().catch(reportError);
  await new Promise((wake) => setTimeout(wake, EVERY_MS));
}
