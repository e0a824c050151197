// Each of these has to fail.
import { test } from "toxiagent/vitest";
import { runAgent, startPayments } from "./support.mjs";

test("keyless", async ({ toxiagent }) => {
  const pay = await toxiagent.proxy((await startPayments()).url, { writes: "POST /charges" });
  await pay.toxic("lost_reply", { when: { first: 1 } });
  await runAgent({ llm: toxiagent.llm.url, pay: pay.url, hasKey: false });
  await toxiagent.assertNoFindings();
});

test("idle", async ({ toxiagent }) => {
  await toxiagent.llm.toxic("error", { status: 503, match: { path: "/nowhere" } });
});

test("removed", async ({ toxiagent }) => {
  await (await toxiagent.llm.toxic("outage")).remove();
});

test("declared", async ({ toxiagent }) => {
  await toxiagent.proxy("mock", { toxics: [{ type: "hang" }, { type: "error", mustFire: false }] });
});
