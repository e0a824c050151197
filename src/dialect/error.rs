//! Provider errors, before a dialect gives them its status, envelope and wording.

use std::time::Duration;

use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{HeaderMap, HeaderName, HeaderValue, Response, StatusCode};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ErrorKind {
    #[default]
    Unavailable,
    RateLimit,
    Quota,
    Overloaded,
    ServerError,
    BadGateway,
    GatewayTimeout,
    Auth,
    Forbidden,
    NotFound,
    Conflict,
    ContextOverflow,
    ContentFilter,
    BadRequest,
}

impl ErrorKind {
    pub(crate) fn nearest(status: StatusCode) -> Self {
        match status.as_u16() {
            401 | 407 => Self::Auth,
            402 => Self::Quota,
            403 | 451 => Self::Forbidden,
            404 | 410 => Self::NotFound,
            408 | 504 | 522 | 524 => Self::GatewayTimeout,
            409 | 412 | 423 => Self::Conflict,
            413 => Self::ContextOverflow,
            429 => Self::RateLimit,
            ..500 => Self::BadRequest,
            502 | 520..=527 => Self::BadGateway,
            503 => Self::Unavailable,
            529 => Self::Overloaded,
            _ => Self::ServerError,
        }
    }

    /// The status that most APIs give it.
    pub(super) fn usual_status(self) -> StatusCode {
        match self {
            Self::Unavailable | Self::Overloaded => StatusCode::SERVICE_UNAVAILABLE,
            Self::RateLimit | Self::Quota => StatusCode::TOO_MANY_REQUESTS,
            Self::ServerError => StatusCode::INTERNAL_SERVER_ERROR,
            Self::BadGateway => StatusCode::BAD_GATEWAY,
            Self::GatewayTimeout => StatusCode::GATEWAY_TIMEOUT,
            Self::Auth => StatusCode::UNAUTHORIZED,
            Self::Forbidden => StatusCode::FORBIDDEN,
            Self::NotFound => StatusCode::NOT_FOUND,
            Self::Conflict => StatusCode::CONFLICT,
            Self::ContextOverflow | Self::ContentFilter | Self::BadRequest => {
                StatusCode::BAD_REQUEST
            }
        }
    }
}

/// An error to be written. What is `None` is left to the dialect.
#[derive(Clone, Copy, Default)]
pub(crate) struct ApiError<'a> {
    pub(crate) kind: ErrorKind,
    pub(crate) status: Option<StatusCode>,
    pub(crate) message: Option<&'a str>,
    pub(crate) model: Option<&'a str>,
    /// The id of the JSON-RPC request that it answers, as JSON.
    pub(crate) rpc_id: Option<&'a str>,
    pub(crate) retry_after: Option<Duration>,
    /// Request ids derive from this.
    pub(crate) serial: u128,
}

impl ApiError<'_> {
    pub(super) fn status_or(&self, usual: u16) -> StatusCode {
        self.status
            .unwrap_or(StatusCode::from_u16(usual).unwrap_or(self.kind.usual_status()))
    }
}

/// A wait in seconds, rounded up so that a client that obeys it is never early.
pub(crate) fn whole_seconds(wait: Duration) -> u64 {
    wait.as_nanos().div_ceil(1_000_000_000) as u64
}

/// What is left of a rate limit.
pub(crate) struct Allowance {
    /// `requests` or `tokens`.
    pub(crate) of: &'static str,
    pub(crate) limit: u64,
    pub(crate) remaining: u64,
    pub(crate) reset: Option<Duration>,
}

impl Allowance {
    /// `name` gives the header for `limit`, `remaining` or `reset`.
    pub(super) fn describe(
        &self,
        headers: &mut HeaderMap,
        name: impl Fn(&str) -> String,
        reset: fn(Duration) -> String,
    ) {
        let values = [
            ("limit", Some(self.limit.to_string())),
            ("remaining", Some(self.remaining.to_string())),
            ("reset", self.reset.map(reset)),
        ];
        headers.extend(values.into_iter().filter_map(|(part, value)| {
            Some((
                HeaderName::try_from(name(part)).ok()?,
                value?.try_into().ok()?,
            ))
        }));
    }
}

/// The page that a CDN serves when it cannot reach the provider. It is one line, so it also fits in
/// an event.
pub(crate) fn gateway_page(status: StatusCode, message: Option<&str>) -> String {
    let title = gateway_title(status);
    let escaped = |text: &str| {
        text.replace('&', "&amp;")
            .replace('<', "&lt;")
            .replace('>', "&gt;")
    };
    let detail = message
        .map(|text| format!("<p>{}</p>", escaped(text)))
        .unwrap_or_default();
    format!(
        "<html><head><title>{title}</title></head><body><center><h1>{title}</h1></center>{detail}\
         <hr><center>cloudflare</center></body></html>"
    )
}

pub(crate) fn gateway_title(status: StatusCode) -> String {
    let reason = status.canonical_reason().unwrap_or("Bad Gateway");
    format!("{} {reason}", status.as_u16())
}

pub(crate) const HTML: &str = "text/html; charset=UTF-8";
pub(crate) const JSON: &str = "application/json";

pub(crate) fn response(
    status: StatusCode,
    content_type: &'static str,
    body: impl Into<Bytes>,
) -> Response<Bytes> {
    let mut response = Response::new(body.into());
    *response.status_mut() = status;
    response
        .headers_mut()
        .insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}

/// The API prints durations as Go does: `120ms`, `1.5s`, `1m0s`.
pub(in crate::dialect) fn go_duration(duration: Duration) -> String {
    let millis = duration.as_millis();
    let hours = millis / 3_600_000;
    let minutes = millis / 60_000 % 60;
    let seconds = (millis % 60_000) as f64 / 1000.0;
    match millis {
        ..1000 => format!("{millis}ms"),
        1000..60_000 => format!("{seconds}s"),
        60_000..3_600_000 => format!("{minutes}m{seconds}s"),
        _ => format!("{hours}h{minutes}m{seconds}s"),
    }
}

/// A request's id in the form of a UUID.
pub(in crate::dialect) fn uuid_of(serial: u128) -> String {
    let hex = format!("{serial:032x}");
    [
        &hex[..8],
        &hex[8..12],
        &hex[12..16],
        &hex[16..20],
        &hex[20..],
    ]
    .join("-")
}
