// What the page knows of the server, whichever view it shows.

import { get } from "./api.js";

// The server counts as silent once a call has waited this long.
const PATIENCE_MS = 3000;

export const server = {
  // These stay `undefined` until the first answer: `about`, `chaos`, `proxies`, `slos` and `scenarios`.
  // When it last answered, by its own clock.
  answered: undefined,
  // Since when a call has been waiting, by the page's clock.
  waitingSince: undefined,
  // Why the last call failed, if it did.
  failure: undefined,
  // Each time at which this page has seen it start.
  starts: [],
  clockOffset: 0,
};

// The page's loop fills these in, so that a view can ask for either without importing that loop.
export const page = { refresh: async () => {}, draw: () => {} };

export const now = () => Date.now() + server.clockOffset;

export const isSilent = () =>
  server.failure !== undefined || (server.waitingSince !== undefined && Date.now() - server.waitingSince > PATIENCE_MS);

// Like every `load`, it gives a function that takes the answers on. That is not called if newer ones have come.
export async function load() {
  const routes = ["server", "chaos", "proxies?blanked=true", "slos", "scenarios"];
  const [about, chaos, proxies, slos, scenarios] = await Promise.all(routes.map((route) => get(route)));
  return () => {
    Object.assign(server, { about, chaos, proxies: Object.values(proxies), slos, scenarios });
    server.answered = Date.parse(about.time);
    server.clockOffset = server.answered - Date.now();
    if (!server.starts.includes(about.started)) server.starts = [...server.starts.slice(-99), about.started];
  };
}
