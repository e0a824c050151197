//! `/metrics`.

use std::collections::HashMap;

use axum::extract::State;
use axum::response::IntoResponse;
use http::header::CONTENT_TYPE;

use super::reply::{self, Answer};
use super::state::Api;
use crate::telemetry::Switches;

pub(super) async fn prometheus(State(api): State<Api>) -> impl IntoResponse {
    let text = api.telemetry.render_metrics(&switches(&api).await);
    (
        [(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")],
        text,
    )
}

pub(super) async fn injection_rates(State(api): State<Api>) -> Answer {
    Ok(reply::ok(&api.telemetry.meters.injection_rates()))
}

/// Past `limits.label_values`, proxies and toxics are left out, those that are off first.
async fn switches(api: &Api) -> Switches {
    let max = api.telemetry.meters.max_values;
    let mut in_flight = HashMap::<_, u32>::new();
    for request in api.analysis.open_requests() {
        *in_flight.entry(request.subject.proxy).or_default() += 1;
    }
    let scenarios = api.scenarios.views().into_iter();
    let server = api.server.lock().await;
    let mut switches = Switches {
        is_chaos_enabled: server.chaos().enabled,
        scenarios: scenarios.map(|view| (view.name, view.running)).collect(),
        ..Switches::default()
    };
    for proxy in server.proxies().take(max) {
        let name = proxy.name.to_string();
        let count = in_flight.get(&proxy.name).copied().unwrap_or_default();
        let toxics = proxy.toxics().into_iter().map(|toxic| {
            let labels = [
                name.clone(),
                toxic.spec.name.clone(),
                toxic.r#type.to_owned(),
            ];
            (labels, toxic.spec.enabled && !toxic.is_spent())
        });
        let mut toxics: Vec<_> = toxics.collect();
        toxics.sort_by_key(|(_, is_on)| !is_on);
        switches.toxics.extend(toxics.into_iter().take(max));
        switches.in_flight.push((name, count));
    }
    switches
}
