//! Request bodies, replies and refusals, in Toxiproxy's shapes.

use std::time::Duration;

use axum::extract::Request;
use axum::response::{IntoResponse, Response};
use http::header::{CONTENT_TYPE, WARNING};
use http::{HeaderValue, StatusCode};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tracing::warn;

use crate::proxy::Refusal;
use crate::settings::{self, Invalid};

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
    is_denial: bool,
}

/// An extension of a refusal for want of a token or a right, which is audited. It says why.
#[derive(Clone)]
pub(super) struct Denial(pub(super) String);

impl Refused {
    pub(super) fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self {
            status,
            message: message.into(),
            hint: None,
            is_denial: false,
        }
    }

    pub(super) fn denied(message: String) -> Self {
        Self::new(StatusCode::FORBIDDEN, message).into_denial()
    }

    pub(super) fn into_denial(self) -> Self {
        Self {
            is_denial: true,
            ..self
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
        let mut response = (self.status, format!("{}\n", self.body())).into_response();
        if self.is_denial {
            response.extensions_mut().insert(Denial(self.message));
        }
        response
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
    let body = read_optional_json(request).await?;
    Ok(body.ok_or(Invalid::new("EOF"))?)
}

/// `None` for an empty body.
pub(super) async fn read_optional_json(request: Request) -> Result<Option<Value>, Refused> {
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
            .transpose()
            .map_err(|error| error.to_string())
    };
    Ok(first.map_err(Invalid::new)?)
}

/// A key's value, whatever the key's case. `null` counts as absent.
pub(super) fn field<'a>(body: &'a Value, key: &str) -> Option<&'a Value> {
    settings::member(body, key).filter(|value| !value.is_null())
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
        let text = printable(&invalid.message);
        warn!(reason = text, "the admin API ignored a key");
        add_warning(&mut response, &format!("ignored {text}"));
    }
    Ok(response)
}

pub(super) fn add_warning(response: &mut Response, text: &str) {
    if let Ok(value) = HeaderValue::try_from(format!("299 toxiagent \"{}\"", printable(text))) {
        response.headers_mut().append(WARNING, value);
    }
}

/// Makes a text fit between the quotes of a header.
fn printable(text: &str) -> String {
    let is_safe = |c: char| c == ' ' || (c.is_ascii_graphic() && c != '"' && c != '\\');
    let start = text.chars().take(MAX_WARNING_LEN);
    start.map(|c| if is_safe(c) { c } else { '?' }).collect()
}

/// The rules have checked the names. A value stays text, which a number may be read from.
pub(super) fn read_query<T: DeserializeOwned>(query: Option<String>) -> Result<T, Refused> {
    let query = query.unwrap_or_default();
    let pairs: Value = form_urlencoded::parse(query.as_bytes()).collect();
    settings::read(&pairs).map_err(|invalid| Refused::bad_request(format!("bad query: {invalid}")))
}

#[derive(Deserialize)]
pub(super) struct OfProxy {
    pub(super) proxy: Option<String>,
}

pub(super) async fn add_request_id(mut response: Response) -> Response {
    if let Ok(id) = HeaderValue::try_from(format!("{:x}", jiff::Timestamp::now().as_nanosecond())) {
        response.headers_mut().insert("x-toxiproxy-request-id", id);
    }
    response
}
