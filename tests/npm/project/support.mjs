// What the manual's examples take for granted: an agent, and a payments API that honours Idempotency-Key.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { createOpenAI } from "@ai-sdk/openai";
import { generateText } from "ai";

export async function startPayments() {
  const charges = [];
  const server = createServer((request, reply) => {
    const key = request.headers["idempotency-key"] ?? randomUUID();
    if (!charges.includes(key)) {
      charges.push(key);
    }
    reply.writeHead(201, { "content-type": "application/json", connection: "close" }).end('{"paid": true}');
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  return { url: `http://127.0.0.1:${server.address().port}`, charges };
}

export async function runAgent({ llm, pay, hasKey = true }) {
  const model = createOpenAI({ baseURL: llm, apiKey: "mock" }).chat("gpt-4o");
  await generateText({ model, prompt: "Pay for order 4417." });
  const headers = hasKey ? { "idempotency-key": randomUUID() } : {};
  const charge = () => fetch(`${pay}/charges`, { method: "POST", headers, body: "{}" });
  await charge().catch(charge);
}
