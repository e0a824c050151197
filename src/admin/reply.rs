//! Request bodies, replies and refusals, in Toxiproxy's shapes.

use std::time::Duration;

use axum::extract::Request;
use axum::response::{IntoResponse, Response};
use http::header::{CONTENT_TYPE, WARNING};
use http::{HeaderValue, StatusCode};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use serde::Serialize;
use serde_json::{Value, json};
use tracing::warn;

use crate::proxy::Refusal;
use crate::settings::Invalid;

const MAX_BODY_SIZE: usize = 16 << 20;
const BODY_TIMEOUT: Duration = Duration::from_secs(15);
/// Further ignored keys are not reported, and each report is cut to this length.
const MAX_WARNINGS: usize = 10;
const MAX_WARNING_LEN: usize = 400;

pub(super) type Answer = Result<Response, Refused>;

pub(super) struct Refused {
    pub(super) status: StatusCode,
    pub(super) message: String,
    /// More help, where the message has to be Toxiproxy's word for word.
    hint: Option<String>,
}

impl Refused {
    pub(super) fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self {
            status,
            message: message.into(),
            hint: None,
        }
    }

    pub(super) fn bad_request(message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    pub(super) fn with_hint(self, hint: String) -> Self {
        Self {
            hint: Some(hint),
            ..self
        }
    }

    pub(super) fn body(&self) -> Value {
        let mut body = json!({"error": self.message, "status": self.status.as_u16()});
        if let Some(hint) = &self.hint {
            body["hint"] = hint.as_str().into();
        }
        body
    }
}

impl IntoResponse for Refused {
    /// Toxiproxy labels its errors as plain text.
    fn into_response(self) -> Response {
        (self.status, format!("{}\n", self.body())).into_response()
    }
}

impl From<Invalid> for Refused {
    fn from(invalid: Invalid) -> Self {
        Self::bad_request(format!("bad request body: {invalid}"))
    }
}

impl From<Refusal> for Refused {
    fn from(refusal: Refusal) -> Self {
        let status = match refusal {
            Refusal::Invalid(invalid) => return invalid.into(),
            Refusal::NotFound(_) => StatusCode::NOT_FOUND,
            Refusal::Exists(_) => StatusCode::CONFLICT,
            Refusal::CannotListen(_) => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Self::new(status, refusal.to_string())
    }
}

/// The first JSON value of the body, whatever its `Content-Type`: Toxiproxy's Java client calls it
/// a form.
pub(super) async fn read_json(request: Request) -> Result<Value, Refused> {
    let collecting = tokio::time::timeout(
        BODY_TIMEOUT,
        Limited::new(request.into_body(), MAX_BODY_SIZE).collect(),
    );
    let bytes = match collecting.await {
        Ok(Ok(collected)) => collected.to_bytes(),
        Ok(Err(error)) if error.is::<LengthLimitError>() => {
            return Err(Refused::new(
                StatusCode::PAYLOAD_TOO_LARGE,
                format!("bad request body: over {} MiB", MAX_BODY_SIZE >> 20),
            ));
        }
        Ok(Err(error)) => return Err(Invalid::new(error.to_string()).into()),
        Err(_) => {
            return Err(Refused::new(
                StatusCode::REQUEST_TIMEOUT,
                "bad request body: it did not arrive in time",
            ));
        }
    };
    let (text, _, undecodable) = encoding_rs::UTF_8.decode(&bytes);
    let first = if undecodable {
        Err("it is not UTF-8".to_owned())
    } else {
        serde_json::Deserializer::from_str(&text)
            .into_iter()
            .next()
            .map_or(Err("EOF".to_owned()), |value| {
                value.map_err(|error| error.to_string())
            })
    };
    Ok(first.map_err(Invalid::new)?)
}

/// A key's value, whatever the key's case. `null` counts as absent.
pub(super) fn field<'a>(body: &'a Value, key: &str) -> Option<&'a Value> {
    body.as_object()?
        .iter()
        .find(|(name, value)| name.eq_ignore_ascii_case(key) && !value.is_null())
        .map(|(_, value)| value)
}

/// A config file may write `name: 7`, but to a program a number where text belongs is a mistake.
pub(super) fn require_text(body: &Value, keys: &[&str]) -> Result<(), Invalid> {
    match keys
        .iter()
        .find(|key| field(body, key).is_some_and(|value| !value.is_string()))
    {
        _ if !body.is_object() => Err(Invalid::new("expected a JSON object")),
        Some(key) => Err(Invalid::new("expected text").at(*key)),
        None => Ok(()),
    }
}

pub(super) fn remove_fields(body: &mut Value, keys: &[&str]) {
    if let Value::Object(fields) = body {
        fields.retain(|name, _| !keys.iter().any(|key| name.eq_ignore_ascii_case(key)));
    }
}

pub(super) fn ok(body: &impl Serialize) -> Response {
    with_status(StatusCode::OK, body)
}

pub(super) fn with_status(status: StatusCode, body: &impl Serialize) -> Response {
    match serde_json::to_string(body) {
        Ok(json) => (status, [(CONTENT_TYPE, "application/json")], json + "\n").into_response(),
        Err(error) => {
            Refused::new(StatusCode::INTERNAL_SERVER_ERROR, error.to_string()).into_response()
        }
    }
}

pub(super) fn no_content() -> Answer {
    Ok(StatusCode::NO_CONTENT.into_response())
}

/// Names the keys that were let pass because Toxiproxy would, in the log and in `Warning` headers.
pub(super) fn warn_of(ignored: &[Invalid], mut response: Response) -> Answer {
    for invalid in ignored.iter().take(MAX_WARNINGS) {
        let printable = |c: char| {
            if c == ' ' || (c.is_ascii_graphic() && c != '"' && c != '\\') {
                c
            } else {
                '?'
            }
        };
        let text: String = invalid
            .message
            .chars()
            .take(MAX_WARNING_LEN)
            .map(printable)
            .collect();
        warn!(reason = text, "the admin API ignored a key");
        if let Ok(value) = HeaderValue::try_from(format!("299 toxiagent \"ignored {text}\"")) {
            response.headers_mut().append(WARNING, value);
        }
    }
    Ok(response)
}

pub(super) async fn add_request_id(mut response: Response) -> Response {
    if let Ok(id) = HeaderValue::try_from(format!("{:x}", jiff::Timestamp::now().as_nanosecond())) {
        response.headers_mut().insert("x-toxiproxy-request-id", id);
    }
    response
}
