//! `/openapi.json`. Its schemas come from the types that the API reads and writes.

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde_json::{Map, Value, json};

use super::about::{Exports, Owners, ServerView};
use super::chaos::ChaosPatch;
use super::observing::{History, RequestView};
use super::rights::rule_for;
use super::slos::TaskEvent;
use crate::judge::Finding;
use crate::proxy::{Attach, Attached, Poll, Polled, ProxySpec, ProxyView};
use crate::scenario::{Narrowing, Scenario, ScenarioView};
use crate::telemetry::{AuditEntry, SloSpec, SloView};
use crate::toxics::{Chaos, ToxicPatch, ToxicSpec, ToxicView};
use crate::traffic::Exchange;

const JSON: &str = "application/json";

pub(super) fn document() -> Value {
    let settings = SchemaSettings::draft2020_12()
        .with(|settings| settings.definitions_path = "/components/schemas".into());
    let mut generator = settings.into_generator();
    let mut paths = json!({});
    for (route, summary, request, status, reply) in operations(&mut generator) {
        let (method, path) = route.split_once(' ').unwrap_or_default();
        let query = rule_for(route)
            .and_then(|rule| rule.query)
            .unwrap_or_default();
        let in_path = path
            .split('/')
            .filter_map(|segment| Some((segment.strip_prefix('{')?.strip_suffix('}')?, "path")));
        let parameters = in_path
            .chain(query.iter().map(|name| (*name, "query")))
            .map(|(name, place)| {
                let schema = if matches!(name, "limit" | "before" | "call") {
                    json!({"type": "integer", "minimum": 0})
                } else if matches!(name, "failed" | "injected" | "bodies") {
                    json!({"type": "boolean"})
                } else {
                    json!({"type": "string"})
                };
                json!({"name": name, "in": place, "required": place == "path", "schema": schema})
            });
        let mut operation = json!({
            "summary": summary,
            "parameters": parameters.collect::<Value>(),
            "responses": {status: {"description": summary, "content": reply}, "default": refusal()},
        });
        if !request.is_null() {
            let is_required = !path.ends_with("/start");
            operation["requestBody"] = json!({"required": is_required, "content": request});
        }
        paths[path][method.to_lowercase()] = operation;
    }
    json!({
        "openapi": "3.1.0",
        "info": {"title": "toxiagent admin API", "version": env!("CARGO_PKG_VERSION")},
        "security": [{}, {"token": []}],
        "paths": paths,
        "components": {
            "schemas": generator.take_definitions(true),
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    })
}

/// The route, what it does, its request's content, and its reply's status and content.
fn operations(
    types: &mut SchemaGenerator,
) -> Vec<(&'static str, &'static str, Value, &'static str, Value)> {
    let none = || Value::Null;
    let empty = || Value::Object(Map::new());
    let object = || json!({JSON: {"schema": {"type": "object"}}});
    let text = |media_type: &str| json!({media_type: {"schema": {"type": "string"}}});
    let proxy_change = json!({
        JSON: {
            "schema": {
                "type": "object",
                "description": "Any of a proxy's keys but `name` and `toxics`.",
            },
        },
    });
    let populated = json!({
        JSON: {
            "schema": {
                "type": "object",
                "properties": {"proxies": types.subschema_for::<Vec<ProxyView>>()},
            },
        },
    });
    vec![
        (
            "GET /proxies",
            "List the proxies",
            none(),
            "200",
            of::<std::collections::BTreeMap<String, ProxyView>>(types),
        ),
        (
            "POST /proxies",
            "Add a proxy",
            of::<ProxySpec>(types),
            "201",
            of::<ProxyView>(types),
        ),
        (
            "POST /populate",
            "Add or replace several proxies",
            of::<Vec<ProxySpec>>(types),
            "201",
            populated,
        ),
        (
            "GET /proxies/{proxy}",
            "Show a proxy",
            none(),
            "200",
            of::<ProxyView>(types),
        ),
        (
            "PATCH /proxies/{proxy}",
            "Change a proxy",
            proxy_change.clone(),
            "200",
            of::<ProxyView>(types),
        ),
        (
            "POST /proxies/{proxy}",
            "The same as PATCH",
            proxy_change,
            "200",
            of::<ProxyView>(types),
        ),
        (
            "DELETE /proxies/{proxy}",
            "Remove a proxy",
            none(),
            "204",
            empty(),
        ),
        (
            "GET /proxies/{proxy}/toxics",
            "List a proxy's toxics",
            none(),
            "200",
            of::<Vec<ToxicView>>(types),
        ),
        (
            "POST /proxies/{proxy}/toxics",
            "Add a toxic",
            of::<ToxicSpec>(types),
            "200",
            of::<ToxicView>(types),
        ),
        (
            "GET /proxies/{proxy}/toxics/{toxic}",
            "Show a toxic",
            none(),
            "200",
            of::<ToxicView>(types),
        ),
        (
            "PATCH /proxies/{proxy}/toxics/{toxic}",
            "Change a toxic",
            of::<ToxicPatch>(types),
            "200",
            of::<ToxicView>(types),
        ),
        (
            "POST /proxies/{proxy}/toxics/{toxic}",
            "The same as PATCH",
            of::<ToxicPatch>(types),
            "200",
            of::<ToxicView>(types),
        ),
        (
            "DELETE /proxies/{proxy}/toxics/{toxic}",
            "Remove a toxic",
            none(),
            "204",
            empty(),
        ),
        (
            "POST /proxies/{proxy}/toxics/{toxic}/restore",
            "Put back a toxic that was removed",
            none(),
            "200",
            of::<ToxicView>(types),
        ),
        (
            "GET /server",
            "Show when the server started, and what the caller may do",
            none(),
            "200",
            of::<ServerView>(types),
        ),
        (
            "GET /owners",
            "Show who added each toxic of each proxy",
            none(),
            "200",
            of::<Owners>(types),
        ),
        (
            "GET /exports",
            "Show how to point a client at each proxy",
            none(),
            "200",
            of::<std::collections::BTreeMap<String, Exports>>(types),
        ),
        (
            "POST /reset",
            "Remove the toxics of every proxy or of one, and switch those on; or go back to the config",
            none(),
            "204",
            empty(),
        ),
        (
            "GET /chaos",
            "Show the master switch, the level and the seed",
            none(),
            "200",
            of::<Chaos>(types),
        ),
        (
            "PATCH /chaos",
            "Change the master switch, the level or the seed",
            of::<ChaosPatch>(types),
            "200",
            of::<Chaos>(types),
        ),
        (
            "GET /slos",
            "List the SLOs",
            none(),
            "200",
            of::<Vec<SloView>>(types),
        ),
        (
            "POST /slos",
            "Add an SLO",
            of::<SloSpec>(types),
            "201",
            of::<SloView>(types),
        ),
        (
            "GET /slos/{slo}",
            "Show an SLO",
            none(),
            "200",
            of::<SloView>(types),
        ),
        (
            "DELETE /slos/{slo}",
            "Remove an SLO",
            none(),
            "204",
            empty(),
        ),
        (
            "POST /slos/{slo}/reset",
            "Empty an SLO's window",
            none(),
            "204",
            empty(),
        ),
        (
            "POST /slos/{slo}/events",
            "Count a task",
            of::<TaskEvent>(types),
            "204",
            empty(),
        ),
        (
            "GET /findings",
            "List what the agent did wrong, oldest first",
            none(),
            "200",
            of::<Vec<Finding>>(types),
        ),
        (
            "DELETE /findings",
            "Forget the findings",
            none(),
            "204",
            empty(),
        ),
        (
            "GET /scenarios",
            "List the scenarios",
            none(),
            "200",
            of::<Vec<ScenarioView>>(types),
        ),
        (
            "POST /scenarios",
            "Load a scenario, or replace one that was loaded",
            of::<Scenario>(types),
            "201",
            of::<ScenarioView>(types),
        ),
        (
            "DELETE /scenarios/{scenario}",
            "Remove a scenario that was loaded",
            none(),
            "204",
            empty(),
        ),
        (
            "GET /scenarios/{scenario}",
            "Show a scenario, and its latest run",
            none(),
            "200",
            of::<ScenarioView>(types),
        ),
        (
            "POST /scenarios/{scenario}/start",
            "Start a scenario, in a narrower scope if one is given",
            of::<Narrowing>(types),
            "200",
            of::<ScenarioView>(types),
        ),
        (
            "POST /scenarios/{scenario}/stop",
            "Stop a scenario, and remove its toxics",
            none(),
            "200",
            of::<ScenarioView>(types),
        ),
        (
            "GET /journal",
            "List recent exchanges, oldest first",
            none(),
            "200",
            of::<Vec<Exchange>>(types),
        ),
        (
            "DELETE /journal",
            "Forget the recent exchanges",
            none(),
            "204",
            empty(),
        ),
        (
            "GET /events",
            "Follow exchanges as they end",
            none(),
            "200",
            text("text/event-stream"),
        ),
        (
            "GET /audit",
            "List who changed what, oldest first",
            none(),
            "200",
            of::<Vec<AuditEntry>>(types),
        ),
        (
            "GET /history",
            "The last hour of traffic, budgets and changes",
            none(),
            "200",
            of::<History>(types),
        ),
        (
            "GET /requests",
            "List the requests in progress, oldest first",
            none(),
            "200",
            of::<Vec<RequestView>>(types),
        ),
        (
            "GET /metrics",
            "Prometheus metrics",
            none(),
            "200",
            text("text/plain"),
        ),
        (
            "GET /metrics/chaos",
            "Injection rates by agent, route and toxic",
            none(),
            "200",
            object(),
        ),
        (
            "POST /attachments",
            "Begin a trial of an experiment with --attach",
            of::<Attach>(types),
            "201",
            of::<Attached>(types),
        ),
        (
            "POST /attachments/{attachment}",
            "Renew that trial, set its toxics, and take its events",
            of::<Poll>(types),
            "200",
            of::<Polled>(types),
        ),
        (
            "DELETE /attachments/{attachment}",
            "End that trial, and remove its toxics",
            none(),
            "204",
            empty(),
        ),
        (
            "GET /version",
            "Toxiproxy's API version, and toxiagent's own",
            none(),
            "200",
            object(),
        ),
        ("GET /healthz", "Liveness", none(), "200", object()),
        (
            "GET /openapi.json",
            "This description",
            none(),
            "200",
            object(),
        ),
    ]
}

fn of<T: JsonSchema>(types: &mut SchemaGenerator) -> Value {
    json!({JSON: {"schema": types.subschema_for::<T>()}})
}

fn refusal() -> Value {
    let properties = json!({
        "error": {"type": "string"},
        "status": {"type": "integer"},
        "hint": {"type": "string"},
    });
    let content = json!({
        "schema": {"type": "object", "required": ["error", "status"], "properties": properties},
    });
    json!({
        "description": "A refusal. It is JSON, though as in Toxiproxy it is mostly labelled as text.",
        "content": {"text/plain": content, JSON: content},
    })
}
