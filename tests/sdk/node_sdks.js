// The Node cells of test_matrix.py. Reads one request a line, and prints what the SDK gave or raised.
import { createInterface } from "node:readline";
import Anthropic from "@anthropic-ai/sdk";
import OpenAI from "openai";

const schema = { type: "object", properties: { amount: { type: "integer" } }, required: ["amount"] };

function answer(text, calls, input_tokens, reason, refusal) {
  const shared_id = new Set(calls.map(([id]) => id)).size < calls.length;
  return { text, calls: calls.map((call) => call.slice(1)), input_tokens, reason, refusal, shared_id };
}

// `turns` are already in the dialect's own form.
const dialects = {
  async openai(url, options, { turns, streamed, withTools }) {
    const api = new OpenAI({ ...options, baseURL: `${url}/v1` }).chat.completions;
    const tools = withTools ? [{ type: "function", function: { name: "pay", parameters: schema } }] : undefined;
    const [request, stream_options] = [{ model: "m", messages: turns, tools }, { include_usage: true }];
    const reply = await (streamed
      ? api.stream({ ...request, stream_options }).finalChatCompletion()
      : api.create(request));
    const { message, finish_reason } = reply.choices[0];
    const calls = (message.tool_calls ?? []).map((call) => [
      call.id,
      call.function.name,
      JSON.parse(call.function.arguments),
    ]);
    return answer(message.content ?? "", calls, reply.usage?.prompt_tokens, finish_reason, message.refusal);
  },
  async responses(url, options, { system, turns, streamed, withTools }) {
    const api = new OpenAI({ ...options, baseURL: `${url}/v1` }).responses;
    const tools = withTools ? [{ type: "function", name: "pay", parameters: schema }] : undefined;
    const request = { model: "m", instructions: system, input: turns, tools };
    const reply = await (streamed ? api.stream(request).finalResponse() : api.create(request));
    const parts = reply.output.flatMap((item) => item.content ?? []);
    const calls = reply.output
      .filter((item) => item.call_id)
      .map((call) => [call.call_id, call.name, JSON.parse(call.arguments)]);
    const reason = reply.incomplete_details?.reason ?? reply.status;
    return answer(
      parts.map((part) => part.text ?? "").join(""),
      calls,
      reply.usage?.input_tokens,
      reason,
      parts[0]?.refusal,
    );
  },
  async anthropic(url, options, { system, turns, streamed, withTools }) {
    const api = new Anthropic({ ...options, baseURL: url }).messages;
    const tools = withTools ? [{ name: "pay", input_schema: schema }] : undefined;
    const request = { model: "m", max_tokens: 999, system, messages: turns, tools };
    const reply = await (streamed ? api.stream(request).finalMessage() : api.create(request));
    const calls = reply.content.filter((block) => block.id).map((call) => [call.id, call.name, call.input]);
    return answer(
      reply.content.map((block) => block.text ?? "").join(""),
      calls,
      reply.usage?.input_tokens,
      reply.stop_reason,
    );
  },
};

for await (const line of createInterface({ input: process.stdin })) {
  const { dialect, url, timeout, ...request } = JSON.parse(line);
  const asking = dialects[dialect](url, { apiKey: "unused", maxRetries: 0, timeout: timeout * 1000 }, request);
  console.log(JSON.stringify(await asking.catch((error) => error.constructor.name)));
}
