// The same agent as hard_coded.py, with the same two flaws. Usage: hard_coded.mjs fetch|https
import https from "node:https";
import { text } from "node:stream/consumers";
import { setTimeout } from "node:timers/promises";

const options = { method: "POST", headers: { "content-type": "application/json" } };
const clients = {
  fetch: async (url, body) => (await fetch(url, { ...options, body })).text(),
  https: (url, body) =>
    new Promise((resolve, reject) => {
      https
        .request(url, options, (reply) => resolve(text(reply)))
        .on("error", reject)
        .end(body);
    }),
};
const post = (url, body) => clients[process.argv[2]](url, JSON.stringify(body));

const pay = () => post("https://pay.example.com/charges", { amount: 1990 });
await pay().catch(() => setTimeout(200).then(pay));

const messages = [{ role: "user", content: "Is order 4417 paid?" }];
const stream = await post("https://api.openai.com/v1/chat/completions", { model: "gpt-4o", stream: true, messages });
const lines = stream.split("\n").filter((line) => line.startsWith("data: {"));
console.log(lines.map((line) => JSON.parse(line.slice(6)).choices[0]?.delta.content ?? "").join(""));
