// Calls the admin API, and asks for the token when that is refused. The token lasts as long as the tab.

import { byId } from "./dom.js";

byId("login").addEventListener("submit", () => {
  sessionStorage.token = byId("token").value.trim();
  dispatchEvent(new Event("changed"));
});

export const path = (...parts) => parts.map(encodeURIComponent).join("/");

// An integer that JavaScript would round, such as a seed, keeps its digits where the browser allows that.
const exact = (_, value, read) =>
  Number.isInteger(value) && !Number.isSafeInteger(value) && read ? JSON.rawJSON(read.source) : value;
export const parse = (text) => JSON.parse(text, exact);

export async function call(method, target, body) {
  const token = sessionStorage.token;
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  const reply = await fetch(target, { method, headers, body: body && JSON.stringify(body) });
  if (reply.status === 401 && token === sessionStorage.token && !byId("login").open) {
    byId("refused").textContent = token ? "That token was refused." : "";
    byId("login").showModal();
  }
  const text = await reply.text();
  const answer = text.startsWith("{") || text.startsWith("[") ? parse(text) : { error: text };
  if (!reply.ok) throw new Error([answer.error, answer.hint].filter(Boolean).join(": "));
  if (method !== "GET") dispatchEvent(new Event("changed"));
  return answer;
}

// A handler that makes a change, and shows why if it is refused.
export const act = (change) => () =>
  change().then(
    () => (byId("problem").textContent = ""),
    (error) => (byId("problem").textContent = error.message),
  );
