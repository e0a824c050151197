//! What follows every change: it is saved before it is acknowledged, and its reply says if a restart
//! would lose it, or if the other replicas will not get it.

use axum::extract::{MatchedPath, Request, State};
use axum::middleware::Next;
use axum::response::Response;

use super::reply::add_warning;
use super::state::Api;

/// How far a route's changes reach.
#[derive(PartialEq)]
enum Reach {
    /// They are records or trials, and no settings.
    Nowhere,
    ThisServer,
    Fleet,
}

pub(super) async fn after_change(
    State(api): State<Api>,
    path: MatchedPath,
    request: Request,
    next: Next,
) -> Response {
    let reach = reach_of(path.as_str());
    if request.method().is_safe() || reach == Reach::Nowhere {
        return next.run(request).await;
    }
    let mut response = next.run(request).await;
    // A refusal of this kind has changed nothing.
    if response.status().is_client_error() {
        return response;
    }
    if let Err(error) = api.keeper.save().await {
        let warning =
            format!("a restart would lose this change: the state file cannot be written: {error}");
        add_warning(&mut response, &warning);
    }
    let unshared = match api.telemetry.is_store_up() {
        Some(_) if reach == Reach::ThisServer => "proxies and SLOs are each replica's own",
        Some(false) => "the store is down, and will get this change when it is back",
        _ => return response,
    };
    add_warning(
        &mut response,
        &format!("this change was not shared: {unshared}"),
    );
    response
}

fn reach_of(path: &str) -> Reach {
    match path {
        "/proxies" | "/proxies/{proxy}" | "/populate" | "/slos" | "/slos/{slo}" => {
            Reach::ThisServer
        }
        "/journal" | "/findings" | "/metrics" | "/slos/{slo}/events" => Reach::Nowhere,
        _ if path.starts_with("/attachments") => Reach::Nowhere,
        _ => Reach::Fleet,
    }
}
