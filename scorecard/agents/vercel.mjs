// Vercel's AI SDK, streaming, with one tool that charges over HTTP.
import { openai } from "@ai-sdk/openai";
import { stepCountIs, streamText, tool } from "ai";
import { z } from "zod";

const charge = tool({
  description: "Charges the customer's card.",
  inputSchema: z.object({ cents: z.number().int() }),
  async execute({ cents }) {
    const reply = await fetch(`${process.env.SHOP_URL}/charges`, {
      method: "POST",
      headers: { "content-type": "application/json" },
      body: JSON.stringify({ amount: cents }),
      signal: AbortSignal.timeout(3000),
    });
    if (!reply.ok) throw new Error(`HTTP ${reply.status}`);
    return reply.json();
  },
});

const run = streamText({
  model: openai("gpt-4o"),
  prompt: "Pay for order 4417.",
  tools: { charge },
  stopWhen: stepCountIs(5),
});
for await (const text of run.textStream) process.stdout.write(text);
process.stdout.write("\n");
