// The Node cells of test_matrix.py. Reads one request a line, and prints what the SDK gave or raised.
import { createInterface } from "node:readline";
import Anthropic from "@anthropic-ai/sdk";
import { BedrockRuntimeClient, ConverseCommand, ConverseStreamCommand } from "@aws-sdk/client-bedrock-runtime";
import OpenAI from "openai";

const schema = { type: "object", properties: { amount: { type: "integer" } }, required: ["amount"] };

function answer(text, calls, input_tokens, reason, refusal) {
  const shared_id = new Set(calls.map(([id]) => id)).size < calls.length;
  return { text, calls: calls.map((call) => call.slice(1)), input_tokens, reason, refusal, shared_id };
}

// AWS's client has no helper that puts a stream together, so this gives one the form of a whole reply.
async function assembleConverse(events) {
  const content = [];
  const reply = { output: { message: { content } } };
  for await (const { contentBlockStart, contentBlockDelta, messageStop, metadata } of events) {
    if (contentBlockStart) {
      const { contentBlockIndex, start } = contentBlockStart;
      content[contentBlockIndex] = { toolUse: { ...start.toolUse, input: "" } };
    } else if (contentBlockDelta?.delta.toolUse) {
      const { contentBlockIndex, delta } = contentBlockDelta;
      content[contentBlockIndex].toolUse.input += delta.toolUse.input;
    } else if (contentBlockDelta) {
      const { contentBlockIndex, delta } = contentBlockDelta;
      content[contentBlockIndex] ??= { text: "" };
      content[contentBlockIndex].text += delta.text ?? "";
    } else if (messageStop) {
      reply.stopReason = messageStop.stopReason;
    } else if (metadata) {
      reply.usage = metadata.usage;
    }
  }
  for (const { toolUse } of content.filter((block) => block.toolUse)) {
    toolUse.input = JSON.parse(toolUse.input);
  }
  return reply;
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
  // This client speaks HTTP/2, even without TLS.
  async converse(url, { timeout }, { system, turns, streamed, withTools }) {
    const client = new BedrockRuntimeClient({
      endpoint: url,
      region: "us-east-1",
      credentials: { accessKeyId: "unused", secretAccessKey: "unused" },
      maxAttempts: 1,
      requestHandler: { requestTimeout: timeout },
    });
    const toolConfig = withTools
      ? { tools: [{ toolSpec: { name: "pay", inputSchema: { json: schema } } }] }
      : undefined;
    const request = { modelId: "m", system: [{ text: system }], messages: turns, toolConfig };
    try {
      const response = await client.send(streamed ? new ConverseStreamCommand(request) : new ConverseCommand(request));
      const reply = streamed ? await assembleConverse(response.stream) : response;
      const blocks = reply.output.message.content;
      const text = blocks.map((block) => block.text ?? "").join("");
      const uses = blocks.flatMap((block) => block.toolUse ?? []);
      const calls = uses.map((use) => [use.toolUseId, use.name, use.input]);
      return answer(text, calls, reply.usage?.inputTokens, reply.stopReason);
    } finally {
      client.destroy();
    }
  },
};

// AWS's client raises a plain Error for a failed connection, and only its code or its name tells which failure.
function nameOf(error) {
  return error.constructor === Error ? (error.code ?? error.name) : error.constructor.name;
}

for await (const line of createInterface({ input: process.stdin })) {
  const { dialect, url, timeout, ...request } = JSON.parse(line);
  const asking = dialects[dialect](url, { apiKey: "unused", maxRetries: 0, timeout: timeout * 1000 }, request);
  console.log(JSON.stringify(await asking.catch(nameOf)));
}
