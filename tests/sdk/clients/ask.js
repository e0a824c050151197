// Asks one question with each client that is named in the arguments, and prints `name: answer`.
//
// No client has a URL in its code, so each goes where the environment sends it. The question is the client's name.

const AZURE_VERSION = "2024-10-21";
const BEDROCK_CLAUDE = "anthropic.claude-sonnet-4-5-20250929-v1:0";

const messages = (question) => [{ role: "user", content: question }];

async function openaiChat(className, question, options = {}) {
  const openai = await import("openai");
  const client = new openai[className]({ maxRetries: 0, ...options });
  const reply = await client.chat.completions.create({ model: "gpt-4o", messages: messages(question) });
  return reply.choices[0].message.content;
}

async function anthropicMessages(question) {
  const { Anthropic } = await import("@anthropic-ai/sdk");
  const client = new Anthropic({ maxRetries: 0 });
  const reply = await client.messages.create({ model: "claude-x", max_tokens: 500, messages: messages(question) });
  return reply.content[0].text;
}

async function vercelAnthropic(question) {
  const { anthropic } = await import("@ai-sdk/anthropic");
  const { generateText } = await import("ai");
  const reply = await generateText({ model: anthropic("claude-sonnet-4-5"), prompt: question, maxRetries: 0 });
  return reply.text;
}

// This client speaks only HTTP/2, even without TLS.
async function bedrockConverse(question) {
  const { BedrockRuntime } = await import("@aws-sdk/client-bedrock-runtime");
  const client = new BedrockRuntime({ maxAttempts: 1 });
  const reply = await client.converse({
    modelId: BEDROCK_CLAUDE,
    messages: [{ role: "user", content: [{ text: question }] }],
  });
  return reply.output.message.content[0].text;
}

const clients = {
  "node-openai": (question) => openaiChat("OpenAI", question),
  "node-azure": (question) => openaiChat("AzureOpenAI", question, { apiVersion: AZURE_VERSION }),
  // Microsoft's samples pass the endpoint, which the client refuses if OPENAI_BASE_URL is set too.
  "node-azure-endpoint": (question) =>
    openaiChat("AzureOpenAI", question, { apiVersion: AZURE_VERSION, endpoint: process.env.AZURE_OPENAI_ENDPOINT }),
  // This client cannot sign, and the variable for its key would make boto3 insist on HTTPS. So it is given a key.
  "node-mantle": (question) => openaiChat("BedrockOpenAI", question, { apiKey: "placeholder" }),
  "node-mantle-variable": (question) => openaiChat("BedrockOpenAI", question),
  "node-anthropic": anthropicMessages,
  "node-vercel-anthropic": vercelAnthropic,
  "node-bedrock": bedrockConverse,
};

for (const name of process.argv.slice(2)) {
  try {
    console.log(`${name}: ${await clients[name](name)}`);
  } catch (error) {
    // The other clients still get their turn, so that one run shows every failure.
    console.log(`${name} failed. ${error}`);
  }
}
