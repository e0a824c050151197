/** One call to the admin API. It does not use `fetch`, which tests often replace. */

import { once } from "node:events";
import http, { type IncomingMessage } from "node:http";
import https from "node:https";
import { text } from "node:stream/consumers";
import { IgnoredKeyError, ToxiagentError } from "./errors.js";

const TIMEOUT_MS = 30_000;

interface Reply {
  head: IncomingMessage;
  content: string;
}

export async function call(
  url: string,
  token: string | undefined,
  method: string,
  path: string,
  body: unknown,
): Promise<unknown> {
  const { head, content } = await send(url + path, token, method, body).catch((cause: Error): never => {
    throw new ToxiagentError(`cannot reach ${url}: ${cause.message}`, { cause });
  });
  const isJson = head.headers["content-type"]?.includes("application/json") && content !== "";
  const value: unknown = isJson ? JSON.parse(content) : content || undefined;

  if ((head.statusCode ?? 0) >= 400) {
    const refusal = isJson ? (value as { error?: string; hint?: string }) : { error: content.trim() };
    const reasons = [refusal.error || `status ${head.statusCode}`, refusal.hint].filter(Boolean);
    throw new ToxiagentError(`${method} ${path}: ${reasons.join(": ")}`);
  }
  // Toxiproxy's own types only warn of a misspelt key, which would leave a test with no fault.
  if (head.headers.warning) {
    throw new IgnoredKeyError(`${method} ${path}: ${head.headers.warning}`);
  }
  return value;
}

async function send(url: string, token: string | undefined, method: string, body: unknown): Promise<Reply> {
  const payload = body === undefined ? "" : JSON.stringify(body);
  const request = (url.startsWith("https:") ? https : http).request(url, {
    method,
    headers: { "content-length": Buffer.byteLength(payload), ...(token && { authorization: `Bearer ${token}` }) },
    // The global agent may lead to an egress proxy, which could not reach a server on this machine.
    agent: false,
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  request.end(payload);
  const [head] = (await once(request, "response")) as [IncomingMessage];
  return { head, content: await text(head) };
}
