//! Who may call the API. Whoever can repoint an upstream can collect API keys, so web pages must
//! not.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use arc_swap::ArcSwap;
use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use http::header::{
    ACCEPT_LANGUAGE, AUTHORIZATION, HOST, ORIGIN, USER_AGENT, WWW_AUTHENTICATE,
    X_CONTENT_TYPE_OPTIONS,
};
use http::uri::Authority;
use http::{HeaderValue, StatusCode};
use serde_json::{Value, json};
use subtle::ConstantTimeEq;

use super::caller::Caller;
use super::reply::{Denial, Refused};
use crate::config::{AdminSpec, Role, TokenSpec};
use crate::telemetry::{Actor, Audit, Telemetry};

/// Probes and scrapers need no token.
const PUBLIC: [&str; 3] = ["/healthz", "/version", "/metrics"];
/// Nobody can register a name under these, so no web page can be served from one.
const PRIVATE_SUFFIXES: [&str; 3] = [".local", ".internal", ".svc"];

pub(crate) struct Access {
    tokens: Vec<TokenSpec>,
    hosts: Vec<String>,
}

/// What [`guard`] needs. A reload replaces the tokens.
#[derive(Clone)]
pub(super) struct Gate {
    pub(super) access: Arc<ArcSwap<Access>>,
    pub(super) telemetry: Arc<Telemetry>,
}

/// An extension of every request: the address that it came from.
#[derive(Clone, Copy)]
pub(super) struct Peer(pub(super) SocketAddr);

impl Access {
    pub(crate) fn new(spec: &AdminSpec, address: SocketAddr) -> Result<Self, String> {
        let tokens = spec.all_tokens();
        if tokens.is_empty() && !spec.open && !address.ip().to_canonical().is_loopback() {
            return Err(format!(
                "the admin API on {address} could be reached from other machines, and whoever \
                 reaches it can collect API keys: set admin.token (TOXIAGENT_ADMIN_TOKEN), or on \
                 a network that you trust, admin.open: true (TOXIAGENT_ADMIN_OPEN=1)"
            ));
        }
        Ok(Self {
            tokens,
            hosts: spec.hosts.clone(),
        })
    }

    pub(crate) fn has_tokens(&self) -> bool {
        !self.tokens.is_empty()
    }

    /// Gives the request's token, or `None` if it is let in without one.
    fn check(&self, request: &Request) -> Result<Option<&TokenSpec>, Refused> {
        let header = |name: &str| {
            request
                .headers()
                .get(name)
                .map(|value| value.to_str().unwrap_or("?"))
        };
        let host = request
            .uri()
            .authority()
            .map(Authority::as_str)
            .or(header(HOST.as_str()));
        let origin = header(ORIGIN.as_str())
            .map(|origin| origin.split_once("://").map(|(_, authority)| authority));
        let foreign_origin = origin.is_some_and(|origin| {
            !origin
                .zip(host)
                .is_some_and(|(origin, host)| origin.eq_ignore_ascii_case(host))
        });
        if foreign_origin || matches!(header("sec-fetch-site"), Some("cross-site" | "same-site")) {
            return Err(Refused::new(
                StatusCode::FORBIDDEN,
                "a web page from another origin may not use this API",
            ));
        }

        let offered = header(AUTHORIZATION.as_str())
            .and_then(|value| value.split_once(' '))
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        let is_offered = |spec: &&TokenSpec| {
            let token = spec.token.trim().as_bytes();
            offered.is_some_and(|(_, offered)| token.ct_eq(offered.trim().as_bytes()).into())
        };
        if let Some(token) = self.tokens.iter().find(is_offered) {
            return Ok(Some(token));
        }
        let is_public = PUBLIC.contains(&request.uri().path());
        if self.has_tokens() && !is_public {
            return Err(Refused::new(
                StatusCode::UNAUTHORIZED,
                "this API needs its token: send `Authorization: Bearer TOKEN`",
            ));
        }

        // After DNS rebinding a page is of the same origin, and only the name in `Host` gives it
        // away. A page can hide that it is one from the first test, but cannot leave
        // `Accept-Language` out.
        let is_browser = origin.is_some()
            || header("sec-fetch-site").is_some()
            || header(USER_AGENT.as_str()).is_some_and(|agent| agent.starts_with("Mozilla/"));
        let is_surely_a_program = !is_browser && header(ACCEPT_LANGUAGE.as_str()).is_none();
        if host.is_none_or(|host| self.knows(host, is_browser))
            || (is_public && is_surely_a_program)
        {
            Ok(None)
        } else {
            Err(Refused::new(
                StatusCode::FORBIDDEN,
                "this API does not answer to that host name: add it to admin.hosts, or use a token",
            ))
        }
    }

    fn knows(&self, host: &str, is_browser: bool) -> bool {
        let Ok(authority) = Authority::try_from(host) else {
            return false;
        };
        let name = authority.host().trim_end_matches('.').to_ascii_lowercase();
        let is_local = name == "localhost"
            || name.ends_with(".localhost")
            || name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok();
        let is_service =
            !name.contains('.') || PRIVATE_SUFFIXES.iter().any(|suffix| name.ends_with(suffix));
        is_local
            || (is_service && !is_browser)
            || self
                .hosts
                .iter()
                .any(|known| known.eq_ignore_ascii_case(&name))
    }
}

pub(super) async fn guard(State(gate): State<Gate>, mut request: Request, next: Next) -> Response {
    let access = gate.access.load_full();
    let token = access.check(&request);
    let name = token
        .as_ref()
        .ok()
        .copied()
        .flatten()
        .map(|token| token.name.as_str());
    let actor = Actor {
        address: request
            .extensions()
            .get()
            .map(|Peer(peer)| peer.to_string()),
        ..Actor::own(name.unwrap_or("anonymous"))
    };
    let call = format!("{} {}", request.method(), request.uri().path());
    // A page that only looks with no token, to learn whether it needs one, is no news.
    let is_news = !request.method().is_safe() || request.headers().contains_key(AUTHORIZATION);
    let mut response = match token {
        Ok(token) => {
            // Where there are tokens, only the public routes let a request in without one.
            let usual = if access.has_tokens() {
                Role::Read
            } else {
                Role::Admin
            };
            request.extensions_mut().insert(Caller {
                actor: actor.clone(),
                role: token.map_or(usual, |token| token.role),
                proxies: token.and_then(|token| token.proxies.clone()),
            });
            next.run(request).await
        }
        Err(refused) => refused.into_denial().into_response(),
    };
    if let Some(Denial(reason)) = response.extensions().get().filter(|_| is_news) {
        let after = json!({"status": response.status().as_u16(), "error": reason});
        gate.telemetry
            .audit
            .record(&actor, Audit::REFUSED, &call, Value::Null, after);
    }
    if response.status() == StatusCode::UNAUTHORIZED {
        response
            .headers_mut()
            .insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
    }
    // Replies quote traffic, which a browser must never take for a page or a script.
    response
        .headers_mut()
        .insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response
}
