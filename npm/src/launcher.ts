#!/usr/bin/env node
/** The `toxiagent` command. It runs the platform's binary, and ends as that does. */

import { spawn } from "node:child_process";
import { once } from "node:events";
import { constants } from "node:os";
import { binaryPath } from "./binary.js";

/** The binary cleans up after each of these, or reloads its config, so the launcher has to outlive them. */
const SIGNALS: readonly NodeJS.Signals[] = ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"];
/** The binary's own exit code for a mistake in the set-up, which no CI gate takes for a verdict. */
const USAGE = 2;

async function launch(): Promise<void> {
  // Node runs no listener before this function waits, so `child` is set by then.
  for (const signal of SIGNALS) {
    process.on(signal, () => child.kill(signal));
  }
  // The binary then puts `npx` before the commands that it prints for pasting.
  const env = { ...process.env, TOXIAGENT_THROUGH_NPM: "1" };
  const child = spawn(binaryPath(), process.argv.slice(2), { env, stdio: "inherit" });
  const [code, signal] = (await once(child, "exit")) as [number, null] | [null, NodeJS.Signals];
  if (signal === null) {
    process.exitCode = code;
    return;
  }
  // The exit code is for a signal that Node ignores, such as SIGPIPE.
  process.exitCode = 128 + constants.signals[signal];
  process.removeAllListeners(signal);
  process.kill(process.pid, signal);
}

try {
  await launch();
} catch (error) {
  console.error(`error: ${(error as Error).message}`);
  process.exitCode = USAGE;
}
