//! An exchange as a span, in OTLP's JSON.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use xxhash_rust::xxh3::{xxh3_64_with_seed, xxh3_128_with_seed};

use super::endpoint::{Headers, check_headers, check_url};
use crate::dialect::Operation;
use crate::settings::{Invalid, Within};
use crate::traffic::{Cause, Exchange, Outcome, redact};

const TRACES_PATH: &str = "/v1/traces";
/// A 4xx is an error on a client's span, and not on a server's.
const KIND_CLIENT: u8 = 3;
const STATUS_ERROR: u8 = 2;

#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq)]
#[serde(deny_unknown_fields)]
pub(crate) struct OtlpSpec {
    /// A collector's URL for OTLP over HTTP, with or without `/v1/traces`.
    pub(crate) endpoint: String,
    #[serde(default)]
    pub(crate) headers: Headers,
}

impl OtlpSpec {
    pub(crate) fn check(&self) -> Result<(), Invalid> {
        check_url(&self.endpoint).within("endpoint")?;
        check_headers(&self.headers).within("headers")
    }

    /// What has to follow the endpoint's own path.
    pub(crate) fn missing_path(&self) -> &'static str {
        let path = self.endpoint.split('?').next().unwrap_or_default();
        if path.trim_end_matches('/').ends_with(TRACES_PATH) {
            ""
        } else {
            TRACES_PATH
        }
    }
}

/// The body of one export. `salt` is random, so that no two servers give out the same ids.
pub(crate) fn export_request<'a>(
    exchanges: impl Iterator<Item = &'a Exchange>,
    salt: u64,
) -> Value {
    let version = env!("CARGO_PKG_VERSION");
    let service = [
        ("service.name", json!("toxiagent")),
        ("service.version", json!(version)),
    ];
    let spans: Value = exchanges.map(|exchange| span(exchange, salt)).collect();
    json!({"resourceSpans": [{
        "resource": {"attributes": attributes(service)},
        "scopeSpans": [{"scope": {"name": "toxiagent", "version": version}, "spans": spans}],
    }]})
}

fn span(exchange: &Exchange, salt: u64) -> Value {
    let start = exchange.time.as_nanosecond();
    let toxics: Vec<_> = exchange.toxics.iter().map(|toxic| &*toxic.name).collect();
    // Some backends drop the attributes that they do not know, so the name has the fault too.
    let name = [&["toxiagent"], &toxics[..], &[&exchange.route]]
        .concat()
        .join(" ");
    // Without a parent, the attempts of one call share a trace.
    let own_trace = || xxh3_128_with_seed(&exchange.call.to_le_bytes(), salt);
    let trace_id = exchange
        .trace
        .map_or_else(own_trace, |parent| parent.trace_id);
    let events = exchange.toxics.iter().map(|toxic| {
        let facts = [
            ("toxiagent.toxic", json!(toxic.name)),
            ("toxiagent.toxic.type", json!(toxic.r#type)),
            ("toxiagent.effect", json!(toxic)["effect"].take()),
        ];
        json!({
            "name": "toxiagent.injection",
            "timeUnixNano": start.to_string(),
            "attributes": attributes(facts),
        })
    });
    let mut span = json!({
        "traceId": format!("{trace_id:032x}"),
        "spanId": format!("{:016x}", xxh3_64_with_seed(&exchange.id.to_le_bytes(), salt)),
        "name": redact(&name),
        "kind": KIND_CLIENT,
        "startTimeUnixNano": start.to_string(),
        "endTimeUnixNano": (start + exchange.duration.as_nanos() as i128).to_string(),
        "attributes": attributes(facts_of(exchange, &toxics)),
        "events": events.collect::<Value>(),
    });
    if let Some(parent) = exchange.trace {
        span["parentSpanId"] = format!("{:016x}", parent.span_id).into();
    }
    if error_type(exchange).is_some() {
        let message = exchange.error.as_deref().unwrap_or(exchange.outcome.into());
        span["status"] = json!({"code": STATUS_ERROR, "message": redact(message)});
    }
    span
}

fn facts_of(exchange: &Exchange, toxics: &[&str]) -> Vec<(&'static str, Value)> {
    let resends = exchange.attempt.checked_sub(1).filter(|count| *count > 0);
    let toxics = (!toxics.is_empty()).then(|| toxics.join(","));
    let mut facts = vec![
        ("http.request.method", json!(exchange.method.as_str())),
        ("url.path", json!(exchange.path)),
        ("server.address", json!(exchange.host)),
        ("http.response.status_code", json!(exchange.status)),
        ("http.request.resend_count", json!(resends)),
        ("error.type", json!(error_type(exchange))),
        ("toxiagent.proxy", json!(exchange.proxy)),
        ("toxiagent.agent", json!(exchange.agent)),
        ("toxiagent.toxic", json!(toxics)),
        ("toxiagent.outcome", json!(exchange.outcome)),
        ("toxiagent.cause", json!(exchange.cause)),
        ("toxiagent.call", json!(exchange.call)),
        ("toxiagent.exchange", json!(exchange.id)),
    ];
    // The caller's own span has these, and a backend would count its cost twice.
    if exchange.trace.is_none() && exchange.operation == Operation::Chat {
        let tokens = exchange.tokens;
        facts.extend([
            ("gen_ai.operation.name", json!("chat")),
            ("gen_ai.request.model", json!(exchange.model)),
            (
                "gen_ai.usage.input_tokens",
                json!(tokens.map(|used| used.input)),
            ),
            (
                "gen_ai.usage.output_tokens",
                json!(tokens.map(|used| used.output)),
            ),
        ]);
    }
    facts
}

/// `None` for a success, and for a client that left of its own accord.
fn error_type(exchange: &Exchange) -> Option<String> {
    match (exchange.outcome, exchange.status) {
        (Outcome::Ok, _) => None,
        (Outcome::Cancelled, _) if exchange.cause != Cause::Injected => None,
        (Outcome::Error, Some(status)) => Some(status.to_string()),
        (outcome, _) => Some(<&str>::from(outcome).to_owned()),
    }
}

/// Leaves out those that are `null`.
fn attributes(facts: impl IntoIterator<Item = (&'static str, Value)>) -> Value {
    let attribute = |(key, value): (&str, Value)| {
        let value = match value {
            Value::String(text) => json!({"stringValue": redact(&text)}),
            value => json!({"intValue": value.as_i64()?.to_string()}),
        };
        Some(json!({"key": key, "value": value}))
    };
    facts.into_iter().filter_map(attribute).collect()
}
