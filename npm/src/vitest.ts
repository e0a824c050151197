/** Vitest's `test`, with the `toxiagent` fixture. */

import { test as base, type TestAPI, type TestContext } from "vitest";
import { Server } from "./server.js";
import { assertAllFired, describe, withNote } from "./testing.js";

export interface Fixtures {
  /** A server for this test alone. A test that passed fails if one of its toxics never fired. */
  toxiagent: Server;
}

export const test: TestAPI<Fixtures> = base.extend<Fixtures>({
  toxiagent: async ({ task, onTestFinished }: TestContext, use: (server: Server) => Promise<void>): Promise<void> => {
    // The errors of a test's earlier tries stay in its result.
    const earlier = task.result?.errors?.length ?? 0;
    // An error in a fixture's teardown is reported twice, and keeps other fixtures from theirs.
    let verdict: Error | undefined;
    onTestFinished((): void => {
      if (verdict) {
        throw verdict;
      }
    });

    const server = await Server.start();
    try {
      await use(server);
      const failure = task.result?.errors?.[earlier];
      if (failure) {
        withNote(failure, await describe(server));
      } else if (task.result?.state !== "skip") {
        await assertAllFired(server);
      }
    } catch (error) {
      verdict = withNote(error as Error, await describe(server));
    } finally {
      await server.close();
    }
  },
});
