// The official TypeScript MCP client. It starts the server that its arguments name, and calls one tool twice.
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { CreateMessageRequestSchema } from "@modelcontextprotocol/sdk/types.js";

const [command, ...args] = process.argv.slice(2);
const client = new Client({ name: "test", version: "1" }, { capabilities: { sampling: {} } });
client.setRequestHandler(CreateMessageRequestSchema, () => ({
  role: "assistant",
  model: "m",
  content: { type: "text", text: "a kettle" },
}));
await client.connect(new StdioClientTransport({ command, args }));
for (const order of [1, 2]) {
  const onprogress = ({ progress }) => console.log(`progress ${progress}`);
  const call = client.callTool({ name: "describe", arguments: { order } }, undefined, { onprogress });
  console.log(await call.then((result) => result.content[0].text).catch((error) => `error ${error.code}`));
}
await client.close();
