// Each of these has to fail, and the last must not keep the run from ending.
import { test } from "node:test";
import { withToxiagent } from "toxiagent";
import { runAgent, startPayments } from "./support.mjs";

test(
  "keyless",
  withToxiagent(async (toxiagent) => {
    const pay = await toxiagent.proxy((await startPayments()).url, { writes: "POST /charges" });
    await pay.toxic("lost_reply", { when: { first: 1 } });
    await runAgent({ llm: toxiagent.llm.url, pay: pay.url, hasKey: false });
    await toxiagent.assertNoFindings();
  }),
);

test(
  "idle",
  withToxiagent((toxiagent) => toxiagent.llm.toxic("outage")),
);

test(
  "stuck",
  withToxiagent(() => new Promise(() => {})),
);
