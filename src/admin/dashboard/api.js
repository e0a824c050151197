// Calls the admin API, and asks for the token when that is refused. The token lasts as long as the tab.

import { byId } from "./dom.js";

const TIMEOUT_MS = 10_000;

// The server has answered, and has said no.
export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

byId("login").addEventListener("submit", () => {
  sessionStorage.token = byId("token").value.trim();
  byId("token").value = "";
});

export const path = (...parts) => parts.map(encodeURIComponent).join("/");

// An integer that JavaScript would round, such as a seed, keeps its digits where the browser allows that.
const exact = (_, value, read) =>
  Number.isInteger(value) && !Number.isSafeInteger(value) && read ? JSON.rawJSON(read.source) : value;
export const parse = (text) => JSON.parse(text, exact);

// Parameters that are `undefined` are left out.
export function get(route, parameters = {}) {
  const given = Object.entries(parameters).filter(([, value]) => value !== undefined);
  return call("GET", given.length ? `${route}?${new URLSearchParams(given)}` : route);
}

export async function call(method, target, body) {
  const token = sessionStorage.token;
  const reply = await fetch(target, {
    method,
    headers: token ? { Authorization: `Bearer ${token}` } : {},
    body: body && JSON.stringify(body),
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  if (reply.status === 401 && token === sessionStorage.token && !byId("login").open) {
    byId("refused").textContent = token ? "That token was refused." : "";
    byId("login").showModal();
  }
  const text = await reply.text();
  const answer = text.startsWith("{") || text.startsWith("[") ? parse(text) : { error: text };
  if (!reply.ok) throw new Refusal(reply.status, [answer.error, answer.hint].filter(Boolean).join(": "));
  return answer;
}

// Why a change has failed, in words for the user.
export function reasonOf(error) {
  if (error.name === "TimeoutError") return "The server did not answer. It may still make this change.";
  return error instanceof TypeError ? "The server cannot be reached." : error.message;
}
