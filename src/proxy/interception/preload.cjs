// Sends Node's `fetch`, `node:http` and `node:https` through toxiagent's forward proxy.
// Newer versions of Node do part of this themselves under NODE_USE_ENV_PROXY, and that part is left to them.
"use strict";

const http = require("node:http");
const https = require("node:https");
const net = require("node:net");
const tls = require("node:tls");

// A proxy's reply to CONNECT is far shorter than this.
const MAX_HEAD = 16 * 1024;

const address = process.env.HTTPS_PROXY ?? "";
const proxy = address.startsWith("http://") ? new URL(address) : undefined;
const bypassed = (process.env.NO_PROXY ?? "").split(",").map((host) => host.trim());

function withoutBrackets(host) {
  return host.replace(/^\[|\]$/g, "");
}

// A client that reads the variables itself connects to the proxy, and must not be tunnelled there.
function isDirect(host, port) {
  const isProxy = host === withoutBrackets(proxy.hostname) && String(port) === proxy.port;
  return isProxy || bypassed.includes(host);
}

// Calls back with a socket that leads to the host.
function openTunnel(host, port, callback) {
  const target = `${net.isIPv6(host) ? `[${host}]` : host}:${port}`;
  const socket = net.connect({ host: withoutBrackets(proxy.hostname), port: proxy.port, noDelay: true });
  let head = "";

  function finish(error) {
    socket.off("data", read).off("error", finish).off("close", closed);
    if (error) {
      socket.destroy();
      callback(error);
    } else {
      callback(null, socket);
    }
  }

  function closed() {
    finish(new Error(`the proxy closed the tunnel to ${target}`));
  }

  function read(chunk) {
    head += chunk.toString("latin1");
    if (!head.includes("\r\n\r\n") && head.length < MAX_HEAD) {
      return;
    }
    const status = head.split(" ")[1];
    finish(status === "200" ? null : new Error(`the proxy refused ${target} with status ${status}`));
  }

  socket.on("data", read).on("error", finish).on("close", closed);
  socket.write(`CONNECT ${target} HTTP/1.1\r\nHost: ${target}\r\n\r\n`);
}

function patchAgent(Agent, isSecure) {
  const createConnection = Agent.prototype.createConnection;
  Agent.prototype.createConnection = function (options, callback, ...rest) {
    const host = options?.host ?? "localhost";
    const isHandled = this.options?.proxyEnv || options?.socketPath || options?.socket;
    if (isHandled || typeof callback !== "function" || isDirect(host, options.port)) {
      return createConnection.call(this, options, callback, ...rest);
    }
    openTunnel(host, options.port, (error, socket) => {
      if (error) {
        callback(error);
      } else {
        callback(null, isSecure ? createConnection.call(this, { ...options, socket }) : socket);
      }
    });
    return undefined;
  };
}

// This is the `connect` option of undici, which is the client behind `fetch`.
function connect({ hostname, port, protocol, servername }, callback) {
  const isSecure = protocol === "https:";
  const host = withoutBrackets(hostname);
  const number = Number(port) || (isSecure ? 443 : 80);

  function whenReady(socket, event, done) {
    socket.once("error", done).once(event, () => {
      socket.off("error", done);
      done(null, socket);
    });
  }

  function secure(error, socket) {
    if (error || !isSecure) {
      callback(error, socket);
      return;
    }
    const name = servername || (net.isIP(host) ? undefined : host);
    const secured = tls.connect({ socket, host, servername: name, ALPNProtocols: ["http/1.1"] });
    whenReady(secured, "secureConnect", callback);
  }

  if (isDirect(host, number)) {
    whenReady(net.connect({ host, port: number, noDelay: true }), "connect", secure);
  } else {
    openTunnel(host, number, secure);
  }
}

function patchFetch() {
  // Making a `Headers` loads the built-in undici, which then stores its dispatcher under this symbol.
  const key = Symbol.for("undici.globalDispatcher.1");
  if (typeof Headers === "function") {
    new Headers();
  }
  const Dispatcher = globalThis[key]?.constructor;
  if (Dispatcher?.name === "Agent") {
    globalThis[key] = new Dispatcher({ connect });
  }
}

if (proxy) {
  patchAgent(http.Agent, false);
  patchAgent(https.Agent, true);
  patchFetch();
}
