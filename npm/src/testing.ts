/** What a test runner needs: a server for each test, and a verdict on its toxics. */

import { AssertionError } from "node:assert";
import { Server, type ServerOptions } from "./server.js";
import type { Exchange } from "./types.js";

const MAX_LINES = 100;
const BLIND_SPOT =
  "This helper sees only the traffic. It does not compare the agent's output with a control run, so it cannot see a " +
  "cut reply that was passed on or an error that was swallowed: assert on the output, or run `toxiagent check`.";

/**
 * Wraps a test's function, for `node:test` or any runner that awaits one. The test gets a server of its own. It fails
 * if one of its toxics never fired, and a failure gets the seed and the journal.
 */
export function withToxiagent<Context = unknown>(
  body: (toxiagent: Server, context: Context) => unknown,
  options: ServerOptions = {},
): (context?: Context) => Promise<void> {
  // A runner may take a declared parameter for a `done` callback, which a rest parameter does not count as.
  return async (...given: [Context?]): Promise<void> => {
    const server = await Server.start(options);
    try {
      await body(server, given[0] as Context);
      await assertAllFired(server);
    } catch (thrown) {
      const error = thrown instanceof Error ? thrown : new Error(String(thrown));
      throw withNote(error, await describe(server));
    } finally {
      await server.close();
    }
  };
}

export async function assertAllFired(server: Server): Promise<void> {
  if ((await server.unfired()).length === 0) {
    return;
  }
  await server.settle();
  const lines: string[] = [];
  for (const toxic of await server.unfired()) {
    const { matched, skipped } = await toxic.stats();
    lines.push(`the toxic \`${toxic.name}\` never fired: it matched ${matched} requests, and skipped ${skipped}`);
  }
  if (lines.length > 0) {
    throw new AssertionError({ message: lines.join("\n") });
  }
}

/** The seed and the journal, for a test that has failed. */
export async function describe(server: Server): Promise<string> {
  const lines = [`repeat it with TOXIAGENT_SEED=${server.seed}`];
  try {
    await server.settle();
    const journal = await server.journal();
    lines.push(...journal.slice(-MAX_LINES).map(lineOf));
  } catch (error) {
    lines.push((error as Error).message);
  }
  return [...lines, BLIND_SPOT].join("\n");
}

/** Adds the note to the stack too, since some reporters show that and others the message. */
export function withNote<E extends { message: string; stack?: string }>(error: E, note: string): E {
  const before = error.message;
  const stack = error.stack;
  const message = `${before}\n\n${note}`;
  // Some errors, such as an aborted request's, have only a getter for these.
  Reflect.defineProperty(error, "message", { value: message, writable: true, configurable: true });
  Reflect.defineProperty(error, "stack", {
    value: stack?.replace(before, () => message),
    writable: true,
    configurable: true,
  });
  return error;
}

function lineOf(exchange: Exchange): string {
  const { id, proxy, method, path, attempt, status, outcome } = exchange;
  const toxics = [
    ...exchange.toxics.map((toxic) => toxic.name),
    ...exchange.skipped.map((skip) => `${skip.name} skipped: ${skip.reason}`),
  ];
  const line = `${String(id).padStart(4)} ${proxy} ${method} ${path} attempt ${attempt}: ${status ?? "-"} ${outcome}`;
  return toxics.length > 0 ? `${line} [${toxics.join(", ")}]` : line;
}
