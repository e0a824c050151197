//! The admin API: Toxiproxy's, with additions.

mod access;
mod attachments;
mod chaos;
mod dashboard;
mod observing;
mod openapi;
mod proxies;
mod reply;
mod scenarios;
mod state;
#[cfg(test)]
mod tests;
mod toxics;

use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::routing::{any, get, post};
use http::StatusCode;
use http_body_util::BodyExt;
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;
use tower::ServiceExt;

use crate::net::{Body, Failure, Listener, Side, Stop, serve_http};
use crate::proxy::Server;
use crate::scenario::Scenarios;
use state::Api;

pub(crate) use access::Access;

/// The release of Toxiproxy whose API this is. Its clients choose features by it.
pub(crate) const TOXIPROXY_VERSION: &str = "2.12.0";

pub(crate) async fn serve(
    listener: Listener,
    access: Access,
    server: Arc<Mutex<Server>>,
    scenarios: Arc<Scenarios>,
    stopping: CancellationToken,
) -> Stop {
    let (analysis, resources) = {
        let server = server.lock().await;
        (
            server.analysis.clone(),
            server.environment.resources.clone(),
        )
    };
    let limits = resources.limits.net();
    let router = router(
        Api {
            server,
            resources,
            telemetry: analysis.telemetry.clone(),
            analysis,
            scenarios,
            stopping,
        },
        access,
    );
    listener.accept(None, limits, move |socket| {
        let router = router.clone();
        serve_http(socket, None, limits, move |request, _| {
            // A task of its own, so that a caller that hangs up cannot leave a change half made.
            let reply = tokio::spawn(router.clone().oneshot(request));
            async move {
                let Ok(reply) = reply.await.map_err(failed)?;
                Ok(reply.map(|body| Body::new(body.map_err(failed))))
            }
        })
    })
}

fn failed(error: impl ToString) -> Failure {
    Failure::new(Side::Proxy, "admin", error.to_string())
}

fn router(api: Api, access: Access) -> Router {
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
        .route("/populate", post(proxies::populate))
        .route("/reset", post(proxies::reset))
        .route("/chaos", get(chaos::show).patch(chaos::update))
        .route("/scenarios/{scenario}/stop", post(scenarios::stop))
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
        .route_layer(axum::middleware::map_response(reply::add_request_id))
        .fallback(async || (StatusCode::NOT_FOUND, "404 page not found\n"))
        .layer(axum::middleware::from_fn_with_state(
            Arc::new(access),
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
        .route(
            "/slos",
            get(observing::list_slos).post(observing::create_slo),
        )
        .route(
            "/slos/{slo}",
            get(observing::show_slo).delete(observing::remove_slo),
        )
        .route("/slos/{slo}/reset", post(observing::reset_slo))
        .route("/slos/{slo}/events", post(observing::count_task))
        .route(
            "/findings",
            get(observing::findings).delete(observing::clear_findings),
        )
        .route("/scenarios", get(scenarios::list))
        .route("/scenarios/{scenario}", get(scenarios::show))
        .route("/scenarios/{scenario}/start", post(scenarios::start))
        .route(
            "/journal",
            get(observing::journal).delete(observing::clear_journal),
        )
        .route("/events", get(observing::events))
        .route("/metrics", any(observing::metrics))
        .route("/metrics/chaos", get(observing::injection_rates))
        .route_layer(axum::middleware::map_request_with_state(
            api.clone(),
            catch_up,
        ))
}

async fn catch_up(State(api): State<Api>, request: Request) -> Request {
    api.analysis.caught_up().await;
    api.resources.takes.finished().await;
    request
}
