//! The reply to a request that an ingress turns away before any stage sees it.

use http::header::CONNECTION;
use http::{HeaderValue, StatusCode};
use serde_json::json;
use tracing::warn;

use crate::dialect::{JSON, response};
use crate::net::body::{self, Response};
use crate::proxy::running::Proxy;

/// Also logs the refusal. `code` is the value of `x-toxiagent-error`.
pub(super) fn refusal(
    proxy: &Proxy,
    status: StatusCode,
    code: &'static str,
    message: &str,
) -> Response {
    warn!(proxy = &*proxy.name, "refused a request: {message}");
    let error = json!({"error": {"message": format!("toxiagent: {message}"), "code": code}});
    let mut reply = response(status, JSON, error.to_string()).map(body::full);
    let headers = reply.headers_mut();
    headers.insert("x-toxiagent-error", HeaderValue::from_static(code));
    headers.insert(CONNECTION, HeaderValue::from_static("close"));
    reply
}
