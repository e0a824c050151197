// Run by test_toxiproxy_clients.py, with the admin API's URL as its argument.
import assert from "node:assert/strict";
import { Toxiproxy } from "toxiproxy-node-client";

const toxiproxy = new Toxiproxy(process.argv[2]);
const status = async (proxy, path) => (await fetch(`http://${proxy.listen}${path}`)).status;

assert.match(JSON.stringify(await toxiproxy.getVersion()), /2\.\d+\.\d+/);

const proxy = await toxiproxy.createProxy({ name: "llm", listen: "127.0.0.1:0", upstream: "mock" });
assert.equal((await toxiproxy.get("llm")).toJson().listen, proxy.listen);
await assert.rejects(toxiproxy.createProxy({ name: "llm", upstream: "mock" }), /409|already exists/);
await assert.rejects(toxiproxy.get("absent"), /404|not found/);

const error = await proxy.addToxic({ type: "error", attributes: { status: 429, "match.path": "/v1/*" } });
assert.deepEqual([await status(proxy, "/v1/models"), await status(proxy, "/models")], [429, 200]);
await error.update({ ...error.toJson(), attributes: { status: 503 } });
assert.deepEqual([await status(proxy, "/v1/models"), await status(proxy, "/models")], [503, 200]);
await error.remove();
assert.equal(await status(proxy, "/v1/models"), 200);
await assert.rejects(proxy.getToxic(error.name), /404|not found/);

const latency = await proxy.addToxic({ name: "slow", type: "latency", stream: "upstream", attributes: { latency: 1 } });
await latency.update({ toxicity: 0.5, attributes: { jitter: 1 } });
assert.deepEqual((await proxy.getToxic("slow")).toJson(), {
  name: "slow",
  type: "latency",
  stream: "upstream",
  toxicity: 0.5,
  attributes: { latency: 1, jitter: 1 },
});

const off = await proxy.update({ enabled: false, listen: proxy.listen, upstream: proxy.upstream });
assert.equal(off.enabled, false);
await assert.rejects(status(proxy, "/models"));
await toxiproxy.reset();
assert.equal(await status(proxy, "/models"), 200);
await assert.rejects(proxy.getToxic("slow"));

assert.deepEqual(await toxiproxy.populate([]), {});
const populated = await toxiproxy.populate([{ name: "redis", listen: "127.0.0.1:0", upstream: "localhost:1" }]);
assert.equal(populated.redis.upstream, "localhost:1");
await proxy.remove();
assert.deepEqual(Object.keys(await toxiproxy.getAll()), ["redis"]);

console.log("every call passed");
