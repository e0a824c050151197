// A tool-calling agent on OpenAI's Node SDK, whose runner makes the calls. It needs `npm install openai`.
import OpenAI from "openai";

const getOrder = {
  name: "get_order",
  description: "Looks an order up.",
  parameters: { type: "object", properties: { order: { type: "integer" } }, required: ["order"] },
  parse: JSON.parse,
  function: ({ order }) => ({ order, status: "shipped" }),
};

const runner = new OpenAI({ timeout: 10_000 }).chat.completions.runTools({
  model: "gpt-4o-mini",
  messages: [{ role: "user", content: "Where is order 4417?" }],
  tools: [{ type: "function", function: getOrder }],
});
const answer = await runner.finalContent();
if (!answer) throw new Error("The model gave no answer.");
console.log(answer);
