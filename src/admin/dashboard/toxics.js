// Each proxy's toxics, with their switches.

import { act, call, path } from "./api.js";
import { button, draw, el, percent, quiet } from "./dom.js";
import { edit } from "./editor.js";

export function drawToxics(proxies) {
  draw("toxics", Object.values(proxies), (all) => (all.length ? all.map(proxy) : quiet("There is no proxy.")));
}

function proxy({ name, listen, upstream, enabled, toxics }) {
  const title = el("h3", {}, `${name} `, el("small", {}, `${listen} → ${upstream}${enabled ? "" : " (off)"}`));
  const isTcp = upstream !== "mock" && !/^(https?|cassette):/.test(upstream);
  const add = act(() => edit(name, undefined, isTcp ? "latency" : "error"));
  return [
    el("div", { class: "row" }, title, button("Add a toxic", `Add a toxic to ${name}`, add)),
    ...(toxics.length ? toxics.map((each) => toxic(name, each)) : [quiet("No toxics.")]),
  ];
}

function toxic(proxy, spec) {
  const { name, type, toxicity, enabled, stats } = spec;
  const [target, which] = [path("proxies", proxy, "toxics", name), `${name} on ${proxy}`];
  // The box is ticked only once the server says so.
  const click = (event) => {
    event.preventDefault();
    act(() => call("PATCH", target, { enabled: !enabled }))();
  };
  const counts = `${stats.injected} injected of ${stats.matched}${stats.skipped ? `, ${stats.skipped} skipped` : ""}`;
  const scopes = ["match", "except", "when"]
    .filter((key) => spec[key])
    .map((key) => `, ${key} ${JSON.stringify(spec[key])}`);
  return el(
    "div",
    { class: "row" },
    el(
      "label",
      {},
      el("input", { type: "checkbox", checked: enabled, "aria-label": which, click }),
      ` ${name} `,
      el("small", {}, `${type} at ${percent(toxicity)}${scopes.join("")}; ${counts}`),
    ),
    el(
      "span",
      { class: "row" },
      button(
        "Edit",
        `Edit ${which}`,
        act(() => edit(proxy, spec)),
      ),
      button(
        "Remove",
        `Remove ${which}`,
        act(() => call("DELETE", target)),
      ),
    ),
  );
}
