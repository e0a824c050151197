//! The admin API: Toxiproxy's, with additions.

mod about;
mod access;
mod attachments;
mod caller;
mod chaos;
mod dashboard;
mod durability;
mod metrics;
mod observing;
mod openapi;
mod proxies;
mod removed;
mod reply;
mod reset;
mod rights;
mod scenarios;
mod slos;
mod state;
#[cfg(test)]
mod tests;
mod toxics;

use std::sync::Arc;

use arc_swap::ArcSwap;
use axum::Router;
use axum::extract::{Request, State};
use axum::middleware::{from_fn, from_fn_with_state, map_request_with_state, map_response};
use axum::routing::{any, get, post};
use http::StatusCode;
use http_body_util::BodyExt;
use jiff::Timestamp;
use tokio::sync::Mutex;
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;
use tower::ServiceExt;

use crate::config::Keeper;
use crate::net::{Body, Failure, Listener, Side, Stop, serve_http};
use crate::proxy::Server;
use crate::scenario::Scenarios;
use access::{Gate, Peer};
use state::Api;

pub(crate) use access::Access;

/// The release of Toxiproxy whose API this is. Its clients choose features by it.
pub(crate) const TOXIPROXY_VERSION: &str = "2.12.0";

/// Where the API listens, and who may call it.
pub(crate) struct Entrance {
    pub(crate) listener: Listener,
    pub(crate) tls: Option<TlsAcceptor>,
    pub(crate) access: Arc<ArcSwap<Access>>,
}

pub(crate) async fn serve(
    entrance: Entrance,
    server: Arc<Mutex<Server>>,
    scenarios: Arc<Scenarios>,
    keeper: Arc<Keeper>,
    stopping: CancellationToken,
) -> Stop {
    let Entrance {
        listener,
        tls,
        access,
    } = entrance;
    let api = {
        let locked = server.lock().await;
        Api {
            server: server.clone(),
            resources: locked.environment.resources.clone(),
            telemetry: locked.analysis.telemetry.clone(),
            analysis: locked.analysis.clone(),
            scenarios,
            keeper,
            removed: Arc::default(),
            started: Timestamp::now(),
            stopping,
        }
    };
    let limits = api.resources.limits.net();
    let router = router(api, access);
    listener.accept(None, limits, move |socket| {
        let router = router.clone();
        serve_http(
            socket,
            tls.clone(),
            limits,
            move |mut request, connection| {
                request.extensions_mut().insert(Peer(connection.peer));
                // A task of its own, so that a caller that hangs up cannot leave a change half made.
                let reply = tokio::spawn(router.clone().oneshot(request));
                async move {
                    let Ok(reply) = reply.await.map_err(failed)?;
                    Ok(reply.map(|body| Body::new(body.map_err(failed))))
                }
            },
        )
    })
}

fn failed(error: impl ToString) -> Failure {
    Failure::new(Side::Proxy, "admin", error.to_string())
}

fn router(api: Api, access: Arc<ArcSwap<Access>>) -> Router {
    let telemetry = api.telemetry.clone();
    Router::new()
        .route("/proxies", get(proxies::list).post(proxies::create))
        .route(
            "/proxies/{proxy}",
            get(proxies::show)
                .post(proxies::update)
                .patch(proxies::update)
                .delete(proxies::remove),
        )
        .route(
            "/proxies/{proxy}/toxics",
            get(toxics::list).post(toxics::create),
        )
        .route(
            "/proxies/{proxy}/toxics/{toxic}",
            get(toxics::show)
                .post(toxics::update)
                .patch(toxics::update)
                .delete(toxics::remove),
        )
        .route(
            "/proxies/{proxy}/toxics/{toxic}/restore",
            post(toxics::restore),
        )
        .route("/server", get(about::server))
        .route("/owners", get(about::owners))
        .route("/exports", get(about::exports))
        .route("/populate", post(proxies::populate))
        .route("/reset", post(reset::reset))
        .route("/chaos", get(chaos::show).patch(chaos::update))
        .route("/scenarios/{scenario}/stop", post(scenarios::stop))
        .route("/audit", get(observing::audit))
        .route("/requests", get(observing::requests))
        .route("/attachments", post(attachments::create))
        .route(
            "/attachments/{attachment}",
            post(attachments::poll).delete(attachments::remove),
        )
        .merge(traffic_routes(&api))
        .route(
            "/openapi.json",
            get(async || reply::ok(&openapi::document())),
        )
        .route("/version", get(version))
        .route(
            "/healthz",
            get(async || reply::ok(&serde_json::json!({"status": "ok"}))),
        )
        .route_layer(from_fn_with_state(api.clone(), durability::after_change))
        .route_layer(from_fn(rights::authorize))
        .route_layer(map_response(reply::add_request_id))
        .fallback(async || (StatusCode::NOT_FOUND, "404 page not found\n"))
        .layer(from_fn_with_state(
            Gate { access, telemetry },
            access::guard,
        ))
        .with_state(api)
        .merge(dashboard::router())
}

async fn version() -> impl axum::response::IntoResponse {
    let body = format!(
        "{{\"version\": \"{TOXIPROXY_VERSION}\", \"toxiagent\": \"{}\"}}\n",
        env!("CARGO_PKG_VERSION")
    );
    (
        [(http::header::CONTENT_TYPE, "application/json;charset=utf-8")],
        body,
    )
}

/// The routes that read or change what is known of traffic. They first wait for the event queue, so
/// that a caller sees every request that finished before its call. The other routes never wait for
/// the judge, so chaos can always be stopped.
fn traffic_routes(api: &Api) -> Router<Api> {
    Router::new()
        .route("/slos", get(slos::list).post(slos::create))
        .route("/slos/{slo}", get(slos::show).delete(slos::remove))
        .route("/slos/{slo}/reset", post(slos::reset))
        .route("/slos/{slo}/events", post(slos::count_task))
        .route(
            "/findings",
            get(observing::findings).delete(observing::clear_findings),
        )
        .route("/scenarios", get(scenarios::list).post(scenarios::create))
        .route(
            "/scenarios/{scenario}",
            get(scenarios::show).delete(scenarios::remove),
        )
        .route("/scenarios/{scenario}/start", post(scenarios::start))
        .route(
            "/journal",
            get(observing::journal).delete(observing::clear_journal),
        )
        .route("/history", get(observing::history))
        .route("/events", get(observing::events))
        .route("/metrics", any(metrics::prometheus))
        .route("/metrics/chaos", get(metrics::injection_rates))
        .route_layer(map_request_with_state(api.clone(), catch_up))
}

async fn catch_up(State(api): State<Api>, request: Request) -> Request {
    api.analysis.caught_up().await;
    api.resources.takes.finished().await;
    request
}
