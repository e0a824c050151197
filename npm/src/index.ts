/** Starts toxiagent, and calls its admin API. The fixture for Vitest is in `toxiagent/vitest`. */

export { binaryPath } from "./binary.js";
export { Client, Proxy, Toxic } from "./client.js";
export { ToxiagentError } from "./errors.js";
export { Server, type ServerOptions } from "./server.js";
export { withToxiagent } from "./testing.js";
export type * from "./types.js";
