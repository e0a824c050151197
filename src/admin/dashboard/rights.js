// What the token allows. The server checks all of it again: this only keeps useless controls off the page.

import { server } from "./server.js";

export const isAdmin = () => server.about.caller.role === "admin";

export const mayStopChaos = () => server.about.caller.role !== "read";

export function mayOperate(proxy) {
  const { role, proxies } = server.about.caller;
  return role !== "read" && (proxies === null || proxies.includes(proxy));
}
