// Run by test_node_sdks.py. Prints what OpenAI's and Anthropic's Node SDKs give or raise under each toxic.
import Anthropic from "@anthropic-ai/sdk";
import OpenAI from "openai";

const [admin, url, toxics] = process.argv.slice(2);
const options = { apiKey: "unused", maxRetries: 0, timeout: 30_000 };
const openai = new OpenAI({ ...options, baseURL: `${url}/v1` });
const anthropic = new Anthropic({ ...options, baseURL: url });
const messages = [{ role: "user", content: "Where is order 4417?" }];
const schema = { type: "object", properties: { amount: { type: "integer" } }, required: ["amount"] };

// Each gives the text, or the first tool call's arguments.
const dialects = {
  async openai(streamed, withTools) {
    const tools = withTools ? [{ type: "function", function: { name: "pay", parameters: schema } }] : undefined;
    const [api, request] = [openai.chat.completions, { model: "m", messages, tools }];
    const { message } = (await (streamed ? api.stream(request).finalChatCompletion() : api.create(request))).choices[0];
    return message.tool_calls?.[0]?.function.arguments ?? message.content;
  },
  async responses(streamed, withTools) {
    const tools = withTools ? [{ type: "function", name: "pay", parameters: schema }] : undefined;
    const [api, request] = [openai.responses, { model: "m", input: messages, tools }];
    const [item] = (await (streamed ? api.stream(request).finalResponse() : api.create(request))).output;
    return item.arguments ?? item.content[0].text;
  },
  async anthropic(streamed, withTools) {
    const tools = withTools ? [{ name: "pay", input_schema: schema }] : undefined;
    const [api, request] = [anthropic.messages, { model: "m", max_tokens: 999, messages, tools }];
    const [block] = (await (streamed ? api.stream(request).finalMessage() : api.create(request))).content;
    return block.text ?? JSON.stringify(block.input);
  },
};

const results = {};
for (const [name, toxic] of Object.entries(JSON.parse(toxics))) {
  await fetch(`${admin}/reset`, { method: "POST" });
  const added = await fetch(`${admin}/proxies/p/toxics`, { method: "POST", body: JSON.stringify(toxic) });
  if (!added.ok) throw new Error(await added.text());
  results[name] = {};
  for (const [dialect, ask] of Object.entries(dialects)) {
    for (const streamed of [false, true]) {
      const answer = await ask(streamed, name.endsWith("tools")).catch((error) => error.constructor.name);
      results[name][streamed ? `${dialect}-streamed` : dialect] = answer;
    }
  }
}
console.log(JSON.stringify(results));
