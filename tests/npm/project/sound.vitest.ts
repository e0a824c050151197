import { ToxiagentError } from "toxiagent";
import { test } from "toxiagent/vitest";
import { expect, vi } from "vitest";
import { runAgent, startPayments } from "./support.mjs";

test.concurrent.for([1, 2, 3])("a lost reply is charged once (%i)", async (_, { toxiagent }) => {
  const payments = await startPayments();
  const pay = await toxiagent.proxy(payments.url, { writes: ["POST /charges"] });
  const toxic = await pay.toxic("lost_reply", { when: { first: 1 } });
  await runAgent({ llm: toxiagent.llm.url, pay: pay.url });
  expect(payments.charges).toHaveLength(1);
  await toxiagent.assertNoFindings({ severity: "fail" });
  expect(await toxic.injected()).toBe(1);
  const journal = await toxiagent.journal();
  expect(journal.map((exchange) => exchange.status)).toEqual([200, null, 201]);
});

test("a toxic need not fire if it is told so", async ({ toxiagent }) => {
  await toxiagent.llm.toxic("usage_limit", { requests: 5, mustFire: false });
  await toxiagent.proxy("mock", { toxics: [{ type: "error", status: 503 }], mustFire: false });
  expect(await toxiagent.unfired()).toEqual([]);
});

test("a refusal changes nothing", async ({ toxiagent }) => {
  const toxic = await toxiagent.llm.toxic("latency", { latency: 1, mustFire: false });
  const before = await toxiagent.call("GET", "/proxies");
  await expect(toxiagent.llm.toxic("latency", { latency: 300, jiter: 1 })).rejects.toThrow(/jiter/);
  await expect(toxic.update({ latency: 300, jiter: 1, when: { first: 1 } })).rejects.toThrow(/jiter/);
  await expect(toxiagent.proxy("mock", { toxics: [{ type: "eror" }] })).rejects.toThrow(ToxiagentError);
  expect(await toxiagent.call("GET", "/proxies")).toEqual(before);
  expect(await toxiagent.call("GET", "/metrics")).toContain("# TYPE");
});

test("a test with no traffic proves nothing", async ({ toxiagent }) => {
  await expect(toxiagent.assertNoFindings()).rejects.toThrow(/no request/);
});

test("calls may overlap, and fetch and the clock may be fakes", async ({ toxiagent }) => {
  vi.useFakeTimers();
  vi.stubGlobal("fetch", undefined);
  try {
    const proxies = await Promise.all([toxiagent.proxy("mock"), toxiagent.proxy("mock")]);
    expect(new Set(proxies.map((proxy) => proxy.url)).size).toBe(2);
    await toxiagent.settle();
  } finally {
    vi.useRealTimers();
    vi.unstubAllGlobals();
  }
});

test("a skipped test has no toxic that has to fire", async ({ toxiagent, skip }) => {
  await toxiagent.llm.toxic("outage");
  skip();
});
