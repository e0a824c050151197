//! Running counts by proxy, route, toxic and agent. Each table is capped, and past its cap counts
//! under `_overflow`.

use std::collections::HashMap;
use std::sync::Arc;

use metrics::{Counter, Gauge, Histogram};
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::history::Totals;
use super::prometheus as metric;
use super::prometheus::{Extras, Registry};
use crate::traffic::{Applied, Cause, EndedCall, Exchange, Outcome, Skip, Skipped};

const OVERFLOW: &str = "_overflow";

pub(crate) struct Meters {
    registry: Registry,
    /// Exchanges that the judge saw without their bodies, and exchanges that it did not see.
    pub(super) shed_bodies: Counter,
    pub(super) shed_exchanges: Counter,
    pub(crate) webhook_failures: Counter,
    pub(crate) dropped_spans: Counter,
    pub(crate) state_failures: Counter,
    /// 1 unless the last reload of the config was refused.
    pub(crate) reload_ok: Gauge,
    pub(super) extras: Extras,
    pub(crate) max_values: usize,
    tables: Mutex<Tables>,
}

#[derive(Default)]
struct Tables {
    proxies: Capped<ProxyTables>,
    /// Requests with no agent are under the empty name.
    agents: Capped<AgentMeters>,
    totals: Totals,
}

#[derive(Default)]
struct AgentMeters {
    tally: Tally,
    requests: Vec<((Outcome, Cause), Counter)>,
}

#[derive(Default)]
struct ProxyTables {
    routes: Capped<RouteMeters>,
    models: Capped<ModelMeters>,
    toxics: Capped<HashMap<&'static str, ToxicTally>>,
    /// Listener and upstream addresses that Toxiproxy's series have been made for.
    endpoints: Capped<()>,
}

#[derive(Default)]
struct RouteMeters {
    tally: Tally,
    requests: Vec<((Outcome, Cause), Counter)>,
    duration: Option<Histogram>,
    first_token: Option<Histogram>,
    /// By how they ended.
    calls: [Option<Counter>; 4],
    recovery: Option<Histogram>,
}

#[derive(Default)]
struct ModelMeters {
    /// Input and output: as reported, then as estimated.
    tokens: [Option<[Counter; 2]>; 2],
    dollars: Option<f64>,
}

#[derive(Clone, Copy, Default)]
struct Tally {
    requests: u64,
    injected: u64,
}

#[derive(Default)]
struct ToxicTally {
    injected: u64,
    skipped: u64,
    injections: Option<Counter>,
}

/// The handles that one proxy keeps, so that counting needs no lookup.
#[derive(Clone)]
pub(crate) struct ProxyMeters {
    connections: Gauge,
    /// Towards the upstream, and towards the client.
    pub(crate) bytes: [ByteMeter; 2],
}

#[derive(Clone)]
pub(crate) struct ByteMeter {
    passed: Counter,
    received: Counter,
    sent: Counter,
}

impl Meters {
    pub(super) fn new(max_values: usize, extras: Extras) -> Self {
        let registry = Registry::new();
        let version = [("version", env!("CARGO_PKG_VERSION"))];
        registry.gauge(metric::BUILD, &version).set(1);
        let reload_ok = registry.gauge(metric::RELOAD_OK, &[]);
        reload_ok.set(1);
        Self {
            reload_ok,
            webhook_failures: registry.counter(metric::WEBHOOK_FAILURES, &[]),
            dropped_spans: registry.counter(metric::DROPPED_SPANS, &[]),
            state_failures: registry.counter(metric::STATE_FAILURES, &[]),
            shed_bodies: registry.counter(metric::SHED, &[("what", "bodies")]),
            shed_exchanges: registry.counter(metric::SHED, &[("what", "exchange")]),
            registry,
            extras,
            max_values,
            tables: Mutex::default(),
        }
    }

    pub(crate) fn for_proxy(&self, name: &str, listener: &str, upstream: &str) -> ProxyMeters {
        let mut tables = self.tables.lock();
        let (proxy, own) = tables.proxies.entry(name, self.max_values);
        let endpoints = format!("{listener} {upstream}");
        let overflowed = own.endpoints.entry(&endpoints, self.max_values).0 == OVERFLOW;
        let (listener, upstream) = if overflowed {
            (OVERFLOW, OVERFLOW)
        } else {
            (listener, upstream)
        };
        let bytes = ["upstream", "downstream"].map(|direction| {
            let labels = [
                ("direction", direction),
                ("proxy", proxy),
                ("listener", listener),
                ("upstream", upstream),
            ];
            let classic = |name| {
                if self.extras.toxiproxy_bytes {
                    self.registry.counter(name, &labels)
                } else {
                    Counter::noop()
                }
            };
            let passed = self
                .registry
                .counter(metric::BYTES, &[("proxy", proxy), ("direction", direction)]);
            ByteMeter {
                passed,
                received: classic(metric::TOXIPROXY_RECEIVED),
                sent: classic(metric::TOXIPROXY_SENT),
            }
        });
        ProxyMeters {
            connections: self
                .registry
                .gauge(metric::CONNECTIONS, &[("proxy", proxy)]),
            bytes,
        }
    }

    pub(super) fn count(&self, exchange: &Exchange) {
        let tables = &mut *self.tables.lock();
        let ending = (exchange.outcome, exchange.cause);
        let outcome = ("outcome", exchange.outcome.into());
        let cause = ("cause", exchange.cause.into());
        *entry_for(&mut tables.totals, ending, || 0) += 1;

        let agent = exchange.agent.as_deref().unwrap_or_default();
        let (agent, meters) = tables.agents.entry(agent, self.max_values);
        meters.tally.count(exchange);
        let labels = [("agent", agent), outcome, cause];
        let register = || self.registry.counter(metric::AGENT_REQUESTS, &labels);
        entry_for(&mut meters.requests, ending, register).increment(1);

        let (proxy, own) = tables.proxies.entry(&exchange.proxy, self.max_values);
        let (route, meters) = own.routes.entry(&exchange.route, self.max_values);
        meters.tally.count(exchange);

        let labels = [("proxy", proxy), ("route", route)];
        let with_ending = [labels[0], labels[1], outcome, cause];
        let register = || self.registry.counter(metric::REQUESTS, &with_ending);
        entry_for(&mut meters.requests, ending, register).increment(1);
        meters
            .duration
            .get_or_insert_with(|| self.registry.histogram(metric::DURATION, &labels))
            .record(exchange.duration);
        if let Some(wait) = exchange.first_token {
            meters
                .first_token
                .get_or_insert_with(|| self.registry.histogram(metric::FIRST_TOKEN, &labels))
                .record(wait);
        }
        if let Some(tokens) = exchange.tokens {
            let (model, meters) = own.models.entry(
                exchange.model.as_deref().unwrap_or_default(),
                self.max_values,
            );
            let source = if tokens.estimated {
                "estimated"
            } else {
                "reported"
            };
            let counter = |kind| {
                self.registry.counter(
                    metric::TOKENS,
                    &[
                        ("proxy", proxy),
                        ("model", model),
                        ("kind", kind),
                        ("source", source),
                    ],
                )
            };
            let [input, output] = meters.tokens[usize::from(tokens.estimated)]
                .get_or_insert_with(|| ["input", "output"].map(counter));
            input.increment(tokens.input);
            output.increment(tokens.output);
            if let Some(cost) = exchange.cost {
                *meters.dollars.get_or_insert(0.0) += cost;
            }
        }
        self.count_toxics_in(proxy, own, &exchange.toxics, &exchange.skipped);
    }

    pub(super) fn count_call(&self, call: &EndedCall) {
        let mut tables = self.tables.lock();
        let (proxy, own) = tables.proxies.entry(&call.subject.proxy, self.max_values);
        let (route, meters) = own.routes.entry(&call.subject.route, self.max_values);
        let labels = [
            ("proxy", proxy),
            ("route", route),
            ("result", call.ending.into()),
        ];
        meters.calls[call.ending as usize]
            .get_or_insert_with(|| self.registry.counter(metric::CALLS, &labels))
            .increment(1);
        if let Some(recovery) = call.recovery {
            meters
                .recovery
                .get_or_insert_with(|| self.registry.histogram(metric::RECOVERY, &labels[..2]))
                .record(recovery);
        }
    }

    pub(crate) fn count_finding(&self, proxy: &str, kind: &'static str, severity: &'static str) {
        let proxy = self.tables.lock().proxies.entry(proxy, self.max_values).0;
        let labels = [("proxy", proxy), ("kind", kind), ("severity", severity)];
        self.registry
            .counter(metric::FINDINGS, &labels)
            .increment(1);
    }

    /// For TCP connections and tunnels, which leave no exchange.
    pub(crate) fn count_toxics(&self, proxy: &str, applied: &[Applied], skipped: &[Skipped]) {
        let mut tables = self.tables.lock();
        let (proxy, own) = tables.proxies.entry(proxy, self.max_values);
        self.count_toxics_in(proxy, own, applied, skipped);
    }

    /// Injection rates since the start. A toxic's is over all of its proxy's requests.
    pub(crate) fn injection_rates(&self) -> Value {
        let tables = self.tables.lock();
        let mut total = Tally::default();
        let mut by_route = Vec::new();
        let mut by_toxic = Vec::new();
        for (proxy, own) in tables.proxies.sorted() {
            let before = total.requests;
            for (route, meters) in own.routes.sorted() {
                total = Tally {
                    requests: total.requests + meters.tally.requests,
                    injected: total.injected + meters.tally.injected,
                };
                by_route.push(
                    meters
                        .tally
                        .describe(json!({"proxy": proxy, "route": route})),
                );
            }
            for (toxic, types) in own.toxics.sorted() {
                let drawn = types
                    .iter()
                    .filter(|(_, tally)| tally.injected + tally.skipped > 0);
                by_toxic.extend(drawn.map(|(r#type, tally)| {
                    let names = json!({
                        "proxy": proxy,
                        "toxic": toxic,
                        "type": r#type,
                        "skipped": tally.skipped,
                    });
                    Tally {
                        requests: total.requests - before,
                        injected: tally.injected,
                    }
                    .describe(names)
                }));
            }
        }
        let agents = tables.agents.sorted().into_iter();
        let by_agent = agents.map(|(agent, meters)| {
            meters
                .tally
                .describe(json!({"agent": Some(agent).filter(|agent| !agent.is_empty())}))
        });
        total.describe(json!({
            "by_agent": by_agent.collect::<Value>(),
            "by_route": by_route,
            "by_toxic": by_toxic,
        }))
    }

    /// Starts a toxic's counters at zero, since `rate()` misses the rise with which a series begins.
    pub(crate) fn expect_toxic(&self, proxy: &str, name: &str, r#type: &'static str) {
        let mut tables = self.tables.lock();
        let (proxy, own) = tables.proxies.entry(proxy, self.max_values);
        let (toxic, types) = own.toxics.entry(name, self.max_values);
        let labels = [("proxy", proxy), ("toxic", toxic), ("type", r#type)];
        let tally = types.entry(r#type).or_default();
        if tally.injections.is_none() {
            tally.injections = Some(self.registry.counter(metric::INJECTIONS, &labels));
            let reason = ("reason", Skip::NothingToChange.into());
            let labels = [labels[0], labels[1], labels[2], reason];
            self.registry.counter(metric::SKIPS, &labels).increment(0);
        }
    }

    pub(super) fn totals(&self) -> Totals {
        self.tables.lock().totals.clone()
    }

    pub(super) fn fold_samples(&self) {
        self.registry.fold_samples();
    }

    pub(super) fn render(&self) -> String {
        let counted = self.registry.render();
        let tables = self.tables.lock();
        let costs = tables
            .proxies
            .sorted()
            .into_iter()
            .flat_map(|(proxy, own)| {
                own.models
                    .sorted()
                    .into_iter()
                    .filter_map(move |(model, meters)| {
                        Some(([("proxy", proxy), ("model", model)], meters.dollars?))
                    })
            });
        counted + &Registry::render_fractions(metric::COST, &costs.collect::<Vec<_>>())
    }

    fn count_toxics_in(
        &self,
        proxy: &str,
        own: &mut ProxyTables,
        applied: &[Applied],
        skipped: &[Skipped],
    ) {
        for Applied { name, r#type, .. } in applied {
            let (toxic, types) = own.toxics.entry(name, self.max_values);
            let tally = types.entry(r#type).or_default();
            let labels = [("proxy", proxy), ("toxic", toxic), ("type", r#type)];
            tally.injected += 1;
            tally
                .injections
                .get_or_insert_with(|| self.registry.counter(metric::INJECTIONS, &labels))
                .increment(1);
        }
        for Skipped {
            name,
            r#type,
            reason,
            ..
        } in skipped
        {
            let (toxic, types) = own.toxics.entry(name, self.max_values);
            types.entry(r#type).or_default().skipped += 1;
            self.registry
                .counter(
                    metric::SKIPS,
                    &[
                        ("proxy", proxy),
                        ("toxic", toxic),
                        ("type", r#type),
                        ("reason", reason.into()),
                    ],
                )
                .increment(1);
        }
    }
}

/// For a list that is so short that a search beats a hash.
fn entry_for<K: PartialEq, V>(list: &mut Vec<(K, V)>, key: K, make: impl FnOnce() -> V) -> &mut V {
    let known = list.iter().position(|(known, _)| *known == key);
    let index = known.unwrap_or_else(|| {
        list.push((key, make()));
        list.len() - 1
    });
    &mut list[index].1
}

impl ProxyMeters {
    /// The connection counts as open while the guard lives.
    pub(crate) fn open_connection(&self) -> impl Drop + use<> {
        struct Open(Gauge);
        impl Drop for Open {
            fn drop(&mut self) {
                self.0.decrement(1);
            }
        }
        self.connections.increment(1);
        Open(self.connections.clone())
    }
}

impl ByteMeter {
    pub(crate) fn add(&self, received: u64, sent: u64) {
        self.received.increment(received);
        self.sent.increment(sent);
        self.passed.increment(sent);
    }
}

impl Tally {
    fn count(&mut self, exchange: &Exchange) {
        self.requests += 1;
        self.injected += u64::from(!exchange.toxics.is_empty());
    }

    fn describe(self, mut object: Value) -> Value {
        object["requests"] = self.requests.into();
        object["injected"] = self.injected.into();
        object["rate"] = (self.requests > 0)
            .then(|| self.injected as f64 / self.requests as f64)
            .into();
        object
    }
}

#[derive(Default)]
struct Capped<V>(indexmap::IndexMap<Arc<str>, V, foldhash::fast::RandomState>);

impl<V: Default> Capped<V> {
    /// The name that `key` is counted under, and its value.
    fn entry<'k>(&mut self, key: &'k str, max: usize) -> (&'k str, &mut V) {
        if let Some(index) = self.0.get_index_of(key) {
            return (key, &mut self.0[index]);
        }
        let key = if self.0.len() < max { key } else { OVERFLOW };
        (key, self.0.entry(key.into()).or_default())
    }

    fn sorted(&self) -> Vec<(&str, &V)> {
        let mut entries: Vec<_> = self.0.iter().map(|(key, value)| (&**key, value)).collect();
        entries.sort_by_key(|(key, _)| *key);
        entries
    }
}
