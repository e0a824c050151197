/** A `toxiagent serve` process, which ends with this one at the latest. */

import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, open, readFile, rm, writeFile } from "node:fs/promises";
import type { Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { binaryPath } from "./binary.js";
import { ToxiagentError } from "./errors.js";

const POLL_MS = 5;
/** Polls are counted, since a test may have replaced the clock. They add up to 30 s or more. */
const MAX_POLLS = 6000;
/** Its input ends when this process does, even by a signal that leaves no time to clean up. */
const GUARD = 'read -r _; kill "$1"; rm -rf "$2"';

export interface Running {
  /** The admin API's. */
  url: string;
  stop(): Promise<void>;
}

export async function serve(config: object): Promise<Running> {
  const binary = binaryPath();
  const folder = await mkdtemp(join(tmpdir(), "toxiagent-"));
  const configFile = join(folder, "config.json");
  const logFile = join(folder, "log");
  const children: ChildProcess[] = [];
  const stop = async (): Promise<void> => {
    await Promise.all(children.map(end));
    await rm(folder, { recursive: true, force: true });
  };

  const log = await open(logFile, "w");
  try {
    await writeFile(configFile, JSON.stringify(config));
    const variables = Object.entries(process.env).filter(([name]) => !name.startsWith("TOXIAGENT_"));
    const server = spawn(binary, ["serve", "--workers", "1", "--config", configFile], {
      env: Object.fromEntries(variables),
      stdio: ["ignore", log.fd, log.fd],
    });
    await once(server, "spawn");
    const guard = spawn("/bin/sh", ["-c", GUARD, "sh", String(server.pid), folder], {
      stdio: ["pipe", "ignore", "ignore"],
    });
    children.push(guard, server);
    // A server that a timed-out test never stops must not keep the test run from ending.
    for (const handle of [server, guard, guard.stdin as Socket]) {
      handle.unref();
    }
    return { url: await addressOf(server, logFile), stop };
  } catch (cause) {
    await stop();
    throw new ToxiagentError(`toxiagent did not start: ${(cause as Error).message}`, { cause });
  } finally {
    await log.close();
  }
}

async function addressOf(server: ChildProcess, logFile: string): Promise<string> {
  for (let polls = 0; ; polls++) {
    const isOver = hasEnded(server) || polls > MAX_POLLS;
    const said = await readFile(logFile, "utf8");
    const address = /admin API: (\S+)\n/.exec(said)?.[1];
    if (address) {
      return address;
    }
    if (isOver) {
      throw new Error(said.trim() || "it said nothing");
    }
    await sleep(POLL_MS);
  }
}

function hasEnded(child: ChildProcess): boolean {
  return child.exitCode !== null || child.signalCode !== null;
}

async function end(child: ChildProcess): Promise<void> {
  if (!hasEnded(child)) {
    child.ref();
    child.kill("SIGKILL");
    await once(child, "exit");
  }
}
