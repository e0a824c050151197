//! Who may call the API. Whoever can repoint an upstream can collect API keys, so web pages must
//! not.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use http::header::{
    ACCEPT_LANGUAGE, AUTHORIZATION, HOST, ORIGIN, USER_AGENT, WWW_AUTHENTICATE,
    X_CONTENT_TYPE_OPTIONS,
};
use http::uri::Authority;
use http::{HeaderValue, StatusCode};
use subtle::ConstantTimeEq;

use super::reply::Refused;
use crate::config::AdminSpec;

/// Probes and scrapers need no token.
const PUBLIC: [&str; 3] = ["/healthz", "/version", "/metrics"];
/// Nobody can register a name under these, so no web page can be served from one.
const PRIVATE_SUFFIXES: [&str; 3] = [".local", ".internal", ".svc"];

pub(crate) struct Access {
    token: Option<String>,
    hosts: Vec<String>,
}

impl Access {
    pub(crate) fn new(spec: &AdminSpec, address: SocketAddr) -> Result<Self, String> {
        let token = spec
            .token
            .as_deref()
            .map(str::trim)
            .filter(|token| !token.is_empty())
            .map(str::to_owned);
        if token.is_none() && !spec.open && !address.ip().to_canonical().is_loopback() {
            return Err(format!(
                "the admin API on {address} could be reached from other machines, and whoever \
                 reaches it can collect API keys: set admin.token (TOXIAGENT_ADMIN_TOKEN), or on \
                 a network that you trust, admin.open: true (TOXIAGENT_ADMIN_OPEN=1)"
            ));
        }
        Ok(Self {
            token,
            hosts: spec.hosts.clone(),
        })
    }

    fn check(&self, request: &Request) -> Result<(), Refused> {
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
        if self
            .token
            .as_ref()
            .zip(offered)
            .is_some_and(|(token, (_, offered))| {
                token.as_bytes().ct_eq(offered.trim().as_bytes()).into()
            })
        {
            return Ok(());
        }
        let is_public = PUBLIC.contains(&request.uri().path());
        if self.token.is_some() && !is_public {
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
            Ok(())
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

pub(super) async fn guard(
    State(access): State<Arc<Access>>,
    request: Request,
    next: Next,
) -> Response {
    let mut response = match access.check(&request) {
        Ok(()) => next.run(request).await,
        Err(refused) => refused.into_response(),
    };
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
