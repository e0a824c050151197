//! Metric names and help, and the series that are worked out at each scrape.

use metrics::{Counter, Gauge, Histogram, Key, Label, Level, Metadata, Recorder};
use metrics_exporter_prometheus::formatting::sanitize_label_value;
use metrics_exporter_prometheus::{PrometheusBuilder, PrometheusRecorder};

use super::slo::{Circuit, SloView, Status};

/// A name and its help text.
pub(super) type Metric = (&'static str, &'static str);

pub(super) const REQUESTS: Metric = (
    "toxiagent_requests_total",
    "HTTP requests, by how they ended and whose doing that was.",
);
pub(super) const INJECTIONS: Metric = (
    "toxiagent_toxic_injections_total",
    "Times that a toxic acted.",
);
pub(super) const SKIPS: Metric = (
    "toxiagent_toxic_skips_total",
    "Times that a toxic was drawn but could not act.",
);
pub(super) const DURATION: Metric = (
    "toxiagent_request_duration_seconds",
    "From a request's head to the end of its reply.",
);
pub(super) const FIRST_TOKEN: Metric = (
    "toxiagent_first_token_seconds",
    "From a request's head to the first content of its stream.",
);
pub(super) const RECOVERY: Metric = (
    "toxiagent_recovery_seconds",
    "From a call's first failure to its success.",
);
pub(super) const CALLS: Metric = (
    "toxiagent_calls_total",
    "Calls of one attempt or several, by how they ended.",
);
pub(super) const FINDINGS: Metric = ("toxiagent_findings_total", "Findings against the agent.");
pub(super) const SHED: Metric = (
    "toxiagent_analysis_shed_total",
    "Exchanges that were judged without their bodies, or not at all, because of overload.",
);
const CIRCUIT: Metric = (
    "toxiagent_circuit_open",
    "1 while the SLO's circuit is not closed.",
);
pub(super) const TOKENS: Metric = (
    "toxiagent_tokens_total",
    "Tokens of successful model calls.",
);
pub(super) const COST: Metric = (
    "toxiagent_cost_dollars_total",
    "What those tokens cost, for models that have a price.",
);
pub(super) const BYTES: Metric = (
    "toxiagent_bytes_total",
    "Bytes of HTTP bodies and TCP streams passed on.",
);
pub(super) const CONNECTIONS: Metric = ("toxiagent_connections", "Open client connections.");
pub(super) const TOXIPROXY_RECEIVED: Metric = (
    "toxiproxy_proxy_received_bytes_total",
    "Bytes received, before toxics.",
);
pub(super) const TOXIPROXY_SENT: Metric = (
    "toxiproxy_proxy_sent_bytes_total",
    "Bytes sent, after toxics.",
);
const UNWRITTEN: Metric = (
    "toxiagent_journal_unwritten_total",
    "Exchanges that did not reach the journal file.",
);
const AUDIT_UNWRITTEN: Metric = (
    "toxiagent_audit_unwritten_total",
    "Entries that did not reach the audit file.",
);
pub(super) const AGENT_REQUESTS: Metric = (
    "toxiagent_agent_requests_total",
    "HTTP requests, by the agent that sent them and how they ended.",
);
pub(super) const BUILD: Metric = (
    "toxiagent_build_info",
    "Always 1, with the version as a label.",
);
pub(super) const RELOAD_OK: Metric = (
    "toxiagent_config_reload_ok",
    "0 while the config file is one that was refused.",
);
pub(super) const WEBHOOK_FAILURES: Metric = (
    "toxiagent_webhook_failures_total",
    "Attempts to reach a webhook that failed.",
);
pub(super) const DROPPED_SPANS: Metric = (
    "toxiagent_spans_dropped_total",
    "Spans that did not reach the collector.",
);
pub(super) const STATE_FAILURES: Metric = (
    "toxiagent_state_write_failures_total",
    "Attempts to write the state file that failed.",
);
const CHAOS: Metric = ("toxiagent_chaos_enabled", "The master switch.");
const TOXIC: Metric = (
    "toxiagent_toxic_enabled",
    "1 while the toxic is on and not spent, whatever the master switch says.",
);
const SCENARIO: Metric = (
    "toxiagent_scenario_running",
    "1 while the scenario is in one of its phases.",
);
const CHAOS_STOPPED: Metric = (
    "toxiagent_slo_chaos_stopped",
    "1 while the SLO keeps toxics off its traffic.",
);
const IN_FLIGHT: Metric = ("toxiagent_requests_in_flight", "HTTP requests in progress.");
const STORE: Metric = (
    "toxiagent_store_up",
    "1 while the store does all that is asked of it, and 0 while local state stands in for it.",
);
const OBJECTIVE: Metric = (
    "toxiagent_slo_objective_ratio",
    "The share of events that should be good.",
);
const INDICATOR: Metric = (
    "toxiagent_slo_indicator_ratio",
    "The share of events in the window that were good.",
);
const BUDGET: Metric = (
    "toxiagent_slo_error_budget_remaining_ratio",
    "The share of the error budget left; below 0 when overspent.",
);
const BURN_RATE: Metric = (
    "toxiagent_slo_burn_rate",
    "How fast the budget is being spent; at 1 it lasts exactly its window.",
);
const STATUS: Metric = (
    "toxiagent_slo_status",
    "1 for the SLO's current status, 0 for the others.",
);
const EVENTS: Metric = (
    "toxiagent_slo_events_total",
    "Events that an SLO has counted.",
);

/// From a cached reply to a long generation.
const BUCKETS: &[f64] = &[
    0.005, 0.025, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 60.0, 120.0, 300.0,
];
const METADATA: Metadata<'static> = Metadata::new("toxiagent", Level::INFO, None);

/// What Toxiproxy's `-proxy-metrics` and `-runtime-metrics` switch on.
#[derive(Clone, Copy, Default)]
pub(crate) struct Extras {
    pub(crate) toxiproxy_bytes: bool,
    pub(crate) process: bool,
}

/// What is on at the moment of a scrape.
#[derive(Default)]
pub(crate) struct Switches {
    pub(crate) is_chaos_enabled: bool,
    /// The proxy, the name and the type of each toxic, and whether it can fire.
    pub(crate) toxics: Vec<([String; 3], bool)>,
    pub(crate) scenarios: Vec<(String, bool)>,
    /// By proxy.
    pub(crate) in_flight: Vec<(String, u32)>,
}

/// A recorder of its own for each server, since several may run in one process.
pub(super) struct Registry(PrometheusRecorder);

impl Registry {
    pub(super) fn new() -> Self {
        // Only an empty list of buckets is refused.
        Self(
            PrometheusBuilder::new()
                .set_buckets(BUCKETS)
                .unwrap_or_default()
                .build_recorder(),
        )
    }

    pub(super) fn counter(&self, (name, help): Metric, labels: &[(&'static str, &str)]) -> Counter {
        self.0.describe_counter(name.into(), None, help.into());
        self.0.register_counter(&key(name, labels), &METADATA)
    }

    pub(super) fn gauge(&self, (name, help): Metric, labels: &[(&'static str, &str)]) -> Gauge {
        self.0.describe_gauge(name.into(), None, help.into());
        self.0.register_gauge(&key(name, labels), &METADATA)
    }

    pub(super) fn histogram(
        &self,
        (name, help): Metric,
        labels: &[(&'static str, &str)],
    ) -> Histogram {
        self.0.describe_histogram(name.into(), None, help.into());
        self.0.register_histogram(&key(name, labels), &METADATA)
    }

    pub(super) fn render(&self) -> String {
        self.0.handle().render()
    }

    /// The recorder's counters are whole numbers, so one with fractions is written by hand.
    pub(super) fn render_fractions(
        (name, help): Metric,
        series: &[([(&'static str, &str); 2], f64)],
    ) -> String {
        let label = |(label, value): &(&str, &str)| {
            format!("{label}=\"{}\"", sanitize_label_value(&escaped(value)))
        };
        let lines: String = series
            .iter()
            .map(|([first, second], value)| {
                format!("{name}{{{},{}}} {value}\n", label(first), label(second))
            })
            .collect();
        if lines.is_empty() {
            lines
        } else {
            format!("# HELP {name} {help}\n# TYPE {name} counter\n{lines}\n")
        }
    }

    /// Histograms keep every sample until this, or a scrape, folds them into buckets.
    pub(super) fn fold_samples(&self) {
        self.0.handle().run_upkeep();
    }
}

fn key(name: &'static str, labels: &[(&'static str, &str)]) -> Key {
    Key::from_parts(
        name,
        labels
            .iter()
            .map(|(label, value)| Label::new(*label, escaped(value)))
            .collect::<Vec<_>>(),
    )
}

/// The exporter takes a backslash before a backslash or quote for an escape that is already made.
fn escaped(value: &str) -> String {
    value.replace('\\', "\\\\")
}

/// A recorder cannot forget a series, so these go into a new one each time, and a deleted SLO's are
/// gone.
pub(super) fn render_current(
    slos: &[SloView],
    switches: &Switches,
    [journal_unwritten, audit_unwritten]: [u64; 2],
    is_store_up: Option<bool>,
    extras: Extras,
) -> String {
    let registry = Registry::new();
    registry.counter(UNWRITTEN, &[]).absolute(journal_unwritten);
    registry
        .counter(AUDIT_UNWRITTEN, &[])
        .absolute(audit_unwritten);
    switches.register(&registry);
    if let Some(is_up) = is_store_up {
        registry.gauge(STORE, &[]).set(u8::from(is_up));
    }
    for slo in slos {
        let name = ("slo", slo.name.as_str());
        for (metric, value) in [
            (OBJECTIVE, slo.objective),
            (INDICATOR, slo.indicator),
            (BUDGET, slo.budget_remaining),
        ] {
            registry.gauge(metric, &[name]).set(value);
        }
        if let Some(circuit) = slo.circuit {
            registry
                .gauge(CIRCUIT, &[name])
                .set(u8::from(circuit != Circuit::Closed));
        }
        if let Some(is_stopped) = slo.chaos_stopped {
            registry
                .gauge(CHAOS_STOPPED, &[name])
                .set(u8::from(is_stopped));
        }
        for (window, rate) in &slo.burn_rates {
            registry
                .gauge(BURN_RATE, &[name, ("window", window)])
                .set(*rate);
        }
        for status in Status::ALL {
            registry
                .gauge(STATUS, &[name, ("status", status.into())])
                .set(u8::from(status == slo.status));
        }
        for (result, count) in [("good", slo.lifetime.good), ("bad", slo.lifetime.bad)] {
            registry
                .counter(EVENTS, &[name, ("result", result)])
                .absolute(count);
        }
    }
    if extras.process {
        process(&registry);
    }
    registry.render()
}

impl Switches {
    fn register(&self, registry: &Registry) {
        registry
            .gauge(CHAOS, &[])
            .set(u8::from(self.is_chaos_enabled));
        for ([proxy, toxic, r#type], is_on) in &self.toxics {
            let labels = [("proxy", &**proxy), ("toxic", toxic), ("type", r#type)];
            registry.gauge(TOXIC, &labels).set(u8::from(*is_on));
        }
        for (name, is_running) in &self.scenarios {
            registry
                .gauge(SCENARIO, &[("scenario", name)])
                .set(u8::from(*is_running));
        }
        for (proxy, count) in &self.in_flight {
            registry.gauge(IN_FLIGHT, &[("proxy", proxy)]).set(*count);
        }
    }
}

/// The standard process metrics that `/proc` has ready. Other systems get none.
fn process(registry: &Registry) {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let field = |name| {
        status.lines().find_map(|line| {
            line.strip_prefix(name)?
                .split_whitespace()
                .next()?
                .parse::<f64>()
                .ok()
        })
    };
    let descriptors = std::fs::read_dir("/proc/self/fd")
        .ok()
        .map(|entries| entries.count() as f64);
    for (metric, value) in [
        (
            ("process_resident_memory_bytes", "Resident memory."),
            field("VmRSS:").map(|kib| kib * 1024.0),
        ),
        (
            ("process_virtual_memory_bytes", "Virtual memory."),
            field("VmSize:").map(|kib| kib * 1024.0),
        ),
        (
            ("process_threads", "Operating system threads."),
            field("Threads:"),
        ),
        (("process_open_fds", "Open file descriptors."), descriptors),
    ] {
        if let Some(value) = value {
            registry.gauge(metric, &[]).set(value);
        }
    }
}
