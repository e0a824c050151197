/** The admin API's JSON. `GET /openapi.json` describes every field. */

type OneOrMany<T> = T | T[];

/** A text such as `"1.5s"`. */
export type Duration = string;

/** Selects requests. Texts are globs, except `body`, which is a regular expression. */
export interface Match {
  proxy?: OneOrMany<string>;
  host?: OneOrMany<string>;
  route?: OneOrMany<string>;
  operation?: OneOrMany<string>;
  method?: OneOrMany<string>;
  path?: OneOrMany<string>;
  header?: Record<string, OneOrMany<string>>;
  query?: Record<string, OneOrMany<string>>;
  agent?: OneOrMany<string>;
  model?: OneOrMany<string>;
  tool?: OneOrMany<string>;
  streaming?: boolean;
  body?: OneOrMany<string>;
}

/** Which of the matching requests a toxic fires on. */
export interface When {
  after?: number;
  first?: number;
  every?: number;
  nth?: OneOrMany<number>;
  start?: Duration;
  duration?: Duration;
  repeat?: Duration;
  max_hits?: number;
  max_active?: number;
  cooldown?: Duration;
  draw?: "sequence" | "content";
}

/** A toxic's own keys. Any other key is one of its attributes, such as `status`. */
export interface ToxicKeys {
  name?: string;
  stream?: "upstream" | "downstream";
  /** A number from 0 to 1, or a text such as `"30%"`. */
  toxicity?: number | string;
  enabled?: boolean;
  match?: Match;
  except?: Match;
  when?: When;
  ttl?: Duration;
  seed?: number;
  attributes?: Record<string, unknown>;
  [attribute: string]: unknown;
}

export interface ToxicOptions extends ToxicKeys {
  /** `false` is for a toxic that a sound agent never sets off, such as a `usage_limit`. */
  mustFire?: boolean;
}

/** Any other key is one of a proxy's in the config, such as `mock`. */
export interface ProxyOptions {
  name?: string;
  /** The requests that write, like `POST /orders/{id}/refund`, so that a duplicate is a failure. */
  writes?: OneOrMany<string>;
  toxics?: (ToxicOptions & { type: string })[];
  /** The default for `toxics`. */
  mustFire?: boolean;
  routes?: Record<string, unknown>[];
  [key: string]: unknown;
}

export interface Stats {
  matched: number;
  injected: number;
  skipped: number;
}

export interface Finding {
  id: number;
  kind: string;
  severity: "warn" | "fail";
  proxy: string;
  route: string;
  agent: string | null;
  message: string;
  /** The ids of the exchanges that show it. */
  evidence: number[];
  advice: string;
}

/** One request and its reply. */
export interface Exchange {
  id: number;
  time: string;
  proxy: string;
  route: string;
  operation: string;
  model: string | null;
  tool: string | null;
  method: string;
  path: string;
  streaming: boolean;
  /** What the client got, or null if it got no reply. */
  status: number | null;
  upstream_status: number | null;
  duration_ms: number;
  /** A request and its retries have one `call`, and `attempt` counts them from 1. */
  call: number;
  attempt: number;
  toxics: { name: string; type: string }[];
  skipped: { name: string; reason: string }[];
  outcome: string;
  [field: string]: unknown;
}

export interface ProxyView {
  name: string;
  listen: string;
  toxics: { name: string; stats: Stats }[];
}
