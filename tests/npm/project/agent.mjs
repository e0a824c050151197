// An agent on Vercel's AI SDK. Its text stream ends without an error when the reply is cut, and it does not look.
import { openai } from "@ai-sdk/openai";
import { streamText } from "ai";

const result = streamText({ model: openai.chat("gpt-4o"), prompt: "What does order 4417 cost?" });
let answer = "";
for await (const text of result.textStream) {
  answer += text;
}
if (process.argv.includes("--careful") && (await result.finishReason) !== "stop") {
  console.error("The model's answer is incomplete.");
  process.exit(1);
}
console.log(answer);
