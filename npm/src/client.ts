/** The admin API. */

import { IgnoredKeyError, ToxiagentError } from "./errors.js";
import { call } from "./http.js";
import type { Exchange, Finding, ProxyOptions, ProxyView, Stats, ToxicKeys, ToxicOptions } from "./types.js";

const OWN_KEYS = new Set(["name", "type", "stream", "toxicity", "enabled", "match", "except", "when", "ttl", "seed"]);

export class Client {
  readonly url: string;
  readonly #token: string | undefined;
  /** The toxics that have to fire. */
  readonly #watched: Toxic[] = [];
  /** The names that calls have taken, so that calls which overlap get different ones. */
  readonly #names = new Set<string>();
  /** The routes that were declared as writes, each with its proxy's name. */
  protected readonly writes: { proxy: string; route: string }[] = [];

  constructor(url: string = "http://127.0.0.1:8474", token?: string) {
    this.url = url.replace(/\/+$/, "");
    this.#token = token;
  }

  /** Calls any route. A reply that is not JSON comes back as text. */
  async call<T = unknown>(method: string, path: string, body?: unknown): Promise<T> {
    if (path === "/reset") {
      await Promise.all(this.#watched.map((toxic) => toxic.freeze()));
    }
    return (await call(this.url, this.#token, method, path, body)) as T;
  }

  /** Adds a proxy to `upstream`, on a free port. */
  async proxy(upstream: string, options: ProxyOptions = {}): Promise<Proxy> {
    const { name, writes = [], toxics = [], mustFire = true, routes = [], ...keys } = options;
    const declared = [writes].flat();
    const allRoutes = [...routes, ...declared.map(writeRoute)];
    const taken = Object.keys(await this.call<Record<string, ProxyView>>("GET", "/proxies"));
    const made = await this.call<ProxyView>("POST", "/proxies", {
      name: name ?? freeName("proxy", taken, this.#names),
      listen: "127.0.0.1:0",
      upstream,
      ...keys,
      ...(allRoutes.length > 0 && { routes: allRoutes }),
    });

    const isModel = upstream === "mock" || upstream.startsWith("cassette://");
    const isTcp = !isModel && !upstream.includes("://") && upstream !== "forward";
    const scheme = isTcp ? "" : keys.tls ? "https://" : "http://";
    const url = scheme + made.listen + (isModel ? "/v1" : "");
    const proxy = new Proxy(this, made.name, url, this.#watched);
    this.writes.push(...declared.map((route) => ({ proxy: made.name, route })));
    try {
      for (const { type, ...toxic } of toxics) {
        await proxy.toxic(type, { mustFire, ...toxic });
      }
    } catch (error) {
      await this.call("DELETE", proxy.path);
      throw error;
    }
    return proxy;
  }

  findings(): Promise<Finding[]> {
    return this.call("GET", "/findings");
  }

  journal(): Promise<Exchange[]> {
    return this.call("GET", "/journal");
  }

  /** The toxics that were added through this client, have to fire, and never have. */
  async unfired(): Promise<Toxic[]> {
    const counts = await Promise.all(this.#watched.map((toxic) => toxic.injected()));
    return this.#watched.filter((_, index) => counts[index] === 0);
  }
}

// biome-ignore lint/suspicious/noShadowRestrictedNames: It is the product's own word, as in the Python client.
export class Proxy {
  readonly #watched: Toxic[];
  readonly #names = new Set<string>();

  /** `url` is what to give the agent. For the mock and for a cassette it ends in `/v1`, as OpenAI's SDKs want. */
  constructor(
    readonly client: Client,
    readonly name: string,
    readonly url: string,
    watched: Toxic[],
  ) {
    this.#watched = watched;
  }

  /** The URL without `/v1`, as most other providers' SDKs want it. */
  get origin(): string {
    return this.url.replace(/\/v1$/, "");
  }

  /** Its route in the admin API. */
  get path(): string {
    return `/proxies/${encodeURIComponent(this.name)}`;
  }

  /** Adds a toxic, or one of the faults of `check`. */
  async toxic(type: string, options: ToxicOptions = {}): Promise<Toxic> {
    const { mustFire = true, name, ...keys } = options;
    const path = `${this.path}/toxics`;
    const taken = (await this.client.call<ProxyView["toxics"]>("GET", path)).map((each) => each.name);
    const toxic = new Toxic(this, name ?? freeName(type, taken, this.#names));
    try {
      await this.client.call("POST", path, nested({ ...keys, name: toxic.name, type }));
    } catch (error) {
      if (error instanceof IgnoredKeyError) {
        await toxic.remove();
      }
      throw error;
    }
    if (mustFire) {
      this.#watched.push(toxic);
    }
    return toxic;
  }
}

export class Toxic {
  /** Its last counts, once the server no longer has them. */
  #last: Stats | undefined;

  constructor(
    readonly proxy: Proxy,
    readonly name: string,
  ) {}

  /** After another client has removed the toxic, these are counted from the journal. */
  async stats(): Promise<Stats> {
    if (this.#last) {
      return this.#last;
    }
    const { client, name: proxy } = this.proxy;
    const proxies = await client.call<Record<string, ProxyView>>("GET", "/proxies");
    const own = proxies[proxy]?.toxics.find((toxic) => toxic.name === this.name);
    if (own) {
      return own.stats;
    }
    const journal = (await client.journal()).filter((exchange) => exchange.proxy === proxy);
    const isOwn = (entry: { name: string }): boolean => entry.name === this.name;
    const injected = journal.filter((exchange) => exchange.toxics.some(isOwn)).length;
    const skipped = journal.filter((exchange) => exchange.skipped.some(isOwn)).length;
    return { matched: injected + skipped, injected, skipped };
  }

  /** How often it has acted. */
  async injected(): Promise<number> {
    return (await this.stats()).injected;
  }

  async update(keys: ToxicKeys): Promise<void> {
    const { client } = this.proxy;
    const before = await client.call<object>("GET", this.#path);
    try {
      await client.call("PATCH", this.#path, nested(keys));
    } catch (error) {
      if (error instanceof IgnoredKeyError) {
        await client.call("PATCH", this.#path, { match: {}, except: {}, when: {}, ...before });
      }
      throw error;
    }
  }

  async remove(): Promise<void> {
    await this.freeze();
    await this.proxy.client.call("DELETE", this.#path);
  }

  /** Keeps its counts as they are, for when the server is about to drop them. */
  async freeze(): Promise<void> {
    this.#last = await this.stats();
  }

  get #path(): string {
    return `${this.proxy.path}/toxics/${encodeURIComponent(this.name)}`;
  }
}

function writeRoute(write: string): Record<string, unknown> {
  const [, method, path] = /^(\S+)\s+(\/.*)$/.exec(write.trim()) ?? [];
  if (!path) {
    throw new ToxiagentError(`${JSON.stringify(write)}: write a route like "POST /charges"`);
  }
  // An id may be written as OpenAPI does, or as Express does.
  const glob = path.replace(/\{\w*\}|(?<=\/):\w+/g, "*");
  return { name: write, match: { method, path: glob }, idempotent: false };
}

/** Gives `base`, or `base` with a number, and adds that to `reserved`. */
function freeName(base: string, taken: string[], reserved: Set<string>): string {
  let name = base;
  for (let number = 2; taken.includes(name) || reserved.has(name); number++) {
    name = `${base}_${number}`;
  }
  reserved.add(name);
  return name;
}

/** Moves the keys that are not a toxic's own into its `attributes`. */
function nested({ attributes, ...keys }: ToxicKeys): Record<string, unknown> {
  const entries = Object.entries(keys);
  const own = Object.fromEntries(entries.filter(([key]) => OWN_KEYS.has(key)));
  const others = Object.fromEntries(entries.filter(([key]) => !OWN_KEYS.has(key)));
  return { ...own, attributes: { ...others, ...attributes } };
}
