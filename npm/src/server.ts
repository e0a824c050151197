/** A server of one's own. */

import { AssertionError } from "node:assert";
import { randomInt } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { Client, type Proxy as ProxyHandle } from "./client.js";
import { ToxiagentError } from "./errors.js";
import { type Running, serve } from "./process.js";
import type { Exchange, Finding } from "./types.js";

/** An exchange is recorded when it ends for the proxy, which can be just after it has for the client. */
const QUIET_MS = 50;
const MAX_WAITS = 20;

export interface ServerOptions {
  /** The same seed gives the same faults. By default it is `TOXIAGENT_SEED`, or else random. */
  seed?: number;
}

interface Rates {
  requests: number;
  by_route: { proxy: string; route: string }[];
}

/** Runs `toxiagent serve` on free ports until it is closed. It reads histories and replies, as `check` does. */
export class Server extends Client {
  /** A proxy to the built-in mock model. `start` sets it before it gives the server out. */
  llm!: ProxyHandle;
  readonly seed: number;
  readonly #running: Running;

  private constructor(running: Running, seed: number) {
    super(running.url);
    this.#running = running;
    this.seed = seed;
  }

  static async start(options: ServerOptions = {}): Promise<Server> {
    const seed = options.seed ?? defaultSeed();
    const running = await serve({ seed, admin: { listen: "127.0.0.1:0" }, findings: { deep: true } });
    const server = new Server(running, seed);
    try {
      server.llm = await server.proxy("mock", { name: "llm" });
    } catch (error) {
      await server.close();
      throw error;
    }
    return server;
  }

  /** Rejects for any finding, or with the severity `fail` only for one that is certain. */
  async assertNoFindings({ severity = "warn" }: { severity?: Finding["severity"] } = {}): Promise<void> {
    if (severity !== "warn" && severity !== "fail") {
      throw new TypeError('severity must be "warn" or "fail"');
    }
    await this.settle();
    const rates = await this.call<Rates>("GET", "/metrics/chaos");
    if (rates.requests === 0) {
      throw new AssertionError({
        message: "no request has gone through toxiagent: does the agent use the proxy's url?",
      });
    }
    const unused = this.writes.filter((write) => {
      return !rates.by_route.some((seen) => seen.proxy === write.proxy && seen.route === write.route);
    });

    const lines: string[] = [];
    for (const finding of await this.findings()) {
      const { kind, route, message, evidence, advice } = finding;
      const line = `${finding.severity} ${kind} on ${route}: ${message} (exchanges ${evidence.join(", ")}). ${advice}`;
      // It may be only a warning because its route was not recognised as the write that it is.
      const missed = unused.filter((write) => write.proxy === finding.proxy).map((write) => write.route);
      if (kind === "duplicate_write" && finding.severity === "warn" && missed.length > 0) {
        lines.push(line, `no request matched \`writes: ${JSON.stringify(missed)}\``);
      } else if (severity === "warn" || finding.severity === "fail") {
        lines.push(line);
      }
    }
    if (lines.length > 0) {
      throw new AssertionError({ message: lines.join("\n") });
    }
  }

  /** Waits, for a second at most, until no more exchanges are ending. */
  async settle(): Promise<void> {
    let previous: number | undefined;
    for (let waits = 0; waits < MAX_WAITS; waits++) {
      const [latest] = await this.call<Exchange[]>("GET", "/journal?limit=1");
      if (waits > 0 && latest?.id === previous) {
        return;
      }
      previous = latest?.id;
      await sleep(QUIET_MS);
    }
  }

  close(): Promise<void> {
    return this.#running.stop();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }
}

function defaultSeed(): number {
  const given = process.env.TOXIAGENT_SEED?.trim();
  if (!given) {
    return randomInt(2 ** 32);
  }
  if (!/^\d+$/.test(given) || !Number.isSafeInteger(Number(given))) {
    throw new ToxiagentError(`TOXIAGENT_SEED must be a whole number below 2^53, and is ${JSON.stringify(given)}`);
  }
  return Number(given);
}
