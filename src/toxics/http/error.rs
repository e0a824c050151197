//! `error`: answers with the provider's own error.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use bytes::Bytes;
use encoding_rs::Encoding;
use futures_util::future::BoxFuture;
use http::header::{CONTENT_TYPE, RETRY_AFTER};
use http::{HeaderMap, HeaderName, HeaderValue, StatusCode};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tower::ServiceExt;

use crate::dialect::{ApiError, ErrorKind, HTML, JSON, gateway_page, response, whole_seconds};
use crate::net::body::{self, Response};
use crate::settings::{Invalid, Within, is_default};
use crate::toxics::engine::{Action, Activation, Flow, Next, RequestToxic, Toxic};
use crate::traffic::{Effect, IntendedWait, Reply, Request, reply_headers};
use crate::units::Seconds;

#[derive(Default, Deserialize, JsonSchema, Serialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Error {
    /// Picks the dialect's own status, envelope, wording and headers. By default `unavailable`.
    #[serde(skip_serializing_if = "Option::is_none")]
    kind: Option<ErrorKind>,
    /// Alone, it also picks the nearest kind.
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<u16>,
    #[serde(skip_serializing_if = "Option::is_none")]
    retry_after: Option<Seconds>,
    #[serde(skip_serializing_if = "is_default")]
    retry_after_format: Format,
    /// Replaces the wording inside the envelope.
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<String>,
    /// Replaces the whole body: text as it is, anything else as JSON.
    #[serde(skip_serializing_if = "Option::is_none")]
    body: Option<Value>,
    /// Sends `body` in this encoding, such as `windows-1252`, in place of UTF-8.
    #[serde(skip_serializing_if = "Option::is_none")]
    charset: Option<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(with = "BTreeMap<String, Value>")]
    headers: BTreeMap<String, String>,
    /// Let the upstream do its work first, and answer with the error all the same.
    #[serde(skip_serializing_if = "is_default")]
    forward: bool,
}

#[derive(Clone, Copy, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "RetryAfterFormat")]
enum Format {
    #[default]
    Seconds,
    Ms,
    Date,
    /// As the provider gives it: Gemini only in the body, and the others in seconds.
    Native,
}

struct Built {
    attributes: Error,
    kind: ErrorKind,
    status: Option<StatusCode>,
    headers: HeaderMap,
    /// The content type and the bytes of the attribute `body`.
    body: Option<(HeaderValue, Bytes)>,
}

impl Toxic for Error {
    fn build(self) -> Result<Action, Invalid> {
        let status = self
            .status
            .map(|status| match StatusCode::from_u16(status) {
                Ok(status) if status.is_client_error() || status.is_server_error() => Ok(status),
                _ => Err(format!(
                    "`{status}` is not an error status: use 400 to 599, or `malformed_json` with \
                 `error_in_200`"
                )),
            });
        let status = status.transpose().within("status")?;
        if self.retry_after.is_none() && self.retry_after_format != Format::Seconds {
            return Err(Invalid::new("needs a `retry_after` to format").at("retry_after_format"));
        }
        if self.body.is_some() && self.message.is_some() {
            return Err(
                Invalid::new("`body` replaces the message too: keep one of them").at("message"),
            );
        }
        let kind = self
            .kind
            .or(status.map(ErrorKind::nearest))
            .unwrap_or_default();
        let headers = reply_headers(&self.headers).within("headers")?;
        let body = self.encoded_body().within("charset")?;
        Ok(Action::Request(Box::new(Built {
            body,
            attributes: self,
            kind,
            status,
            headers,
        })))
    }
}

impl Error {
    fn encoded_body(&self) -> Result<Option<(HeaderValue, Bytes)>, String> {
        let (content_type, text) = match &self.body {
            None if self.charset.is_some() => return Err("needs a `body` to encode".to_owned()),
            None => return Ok(None),
            Some(Value::String(text)) => match text.trim_start().chars().next() {
                Some('<') => (HTML, text.clone()),
                Some('{' | '[') => (JSON, text.clone()),
                _ => ("text/plain; charset=utf-8", text.clone()),
            },
            Some(json) => (JSON, json.to_string()),
        };
        let Some(label) = &self.charset else {
            return Ok(Some((HeaderValue::from_static(content_type), text.into())));
        };

        // The library reads a few encodings, such as UTF-16, that it does not write.
        let encoding = Encoding::for_label(label.as_bytes())
            .filter(|encoding| encoding.output_encoding() == *encoding)
            .ok_or_else(|| {
                format!("cannot write `{label}`: use one such as `windows-1252` or `gbk`")
            })?;
        let (bytes, _, lacks_characters) = encoding.encode(&text);
        if lacks_characters {
            return Err(format!("`{label}` lacks a character of the `body`"));
        }
        let media_type = content_type.split(';').next().unwrap_or_default();
        let content_type = format!("{media_type}; charset={}", encoding.name());
        let content_type =
            HeaderValue::try_from(content_type).map_err(|error| error.to_string())?;
        Ok(Some((content_type, bytes.into_owned().into())))
    }
}

impl RequestToxic for Built {
    fn acts_on_handshake(&self) -> bool {
        true
    }

    fn apply<'a>(
        &'a self,
        activation: Activation,
        request: Request,
        next: &'a Next,
    ) -> BoxFuture<'a, Flow> {
        Box::pin(async move { Flow::Break(self.answer(activation, request, next).await) })
    }
}

impl Built {
    async fn answer(&self, mut activation: Activation, mut request: Request, next: &Next) -> Reply {
        if self.attributes.forward {
            // However the upstream's reply ends, the client gets the error.
            let mut discarded = next.clone().oneshot(request).await?;
            activation.set_holding(true);
            tokio::select! {
                _ = body::drain(discarded.body_mut()) => {}
                () = activation.released() => {}
            }
            activation.set_holding(false);
        } else {
            request.drain().await?;
        }
        let reply = self.reply(&activation);
        activation.applied(
            Effect::Failed(self.kind.into()),
            json!({"kind": self.kind, "status": reply.status().as_u16()}),
        );
        Ok(reply)
    }

    fn reply(&self, activation: &Activation) -> Response {
        let message = self.attributes.message.as_deref();
        let retry_after = self.attributes.retry_after.map(|wait| wait.0);
        let serial = activation.dice(0).serial();
        let error = ApiError {
            kind: self.kind,
            status: self.status,
            message,
            retry_after,
            serial,
            ..ApiError::default()
        };
        let mut reply = activation.context.error(error);
        if self.kind == ErrorKind::BadGateway {
            reply = response(reply.status(), HTML, gateway_page(reply.status(), message));
        }
        if let Some((content_type, body)) = &self.body {
            reply
                .headers_mut()
                .insert(CONTENT_TYPE, content_type.clone());
            *reply.body_mut() = body.clone();
        }
        let format = self.attributes.retry_after_format;
        let is_only_in_body = format == Format::Native
            && self.attributes.body.is_none()
            && activation.context.dialect().asks_to_wait_in_body();
        if let Some(wait) = retry_after.filter(|_| !is_only_in_body) {
            reply.headers_mut().extend(retry_header(wait, format));
            if format == Format::Date && !self.headers.contains_key(RETRY_AFTER) {
                reply.extensions_mut().insert(IntendedWait(wait));
            }
        }
        reply.headers_mut().extend(self.headers.clone());
        reply.map(body::full)
    }
}

/// Answers a request with its dialect's own error, for the toxics that decide when to.
pub(in crate::toxics) async fn refuse(
    mut activation: Activation,
    mut request: Request,
    error: ApiError<'_>,
) -> Flow {
    if let Err(failure) = request.drain().await {
        return Flow::Break(Err(failure));
    }
    let kind = error.kind;
    let serial = activation.dice(0).serial();
    let reply = activation.context.error(ApiError { serial, ..error });
    activation.applied(
        Effect::Failed(kind.into()),
        json!({"kind": kind, "status": reply.status().as_u16()}),
    );
    Flow::Break(Ok(reply.map(body::full)))
}

/// Every format rounds up, so that a client that obeys it is never early.
fn retry_header(wait: Duration, format: Format) -> Option<(HeaderName, HeaderValue)> {
    Some(match format {
        Format::Seconds | Format::Native => (RETRY_AFTER, whole_seconds(wait).into()),
        Format::Ms => (
            HeaderName::from_static("retry-after-ms"),
            (wait.as_micros().div_ceil(1000) as u64).into(),
        ),
        Format::Date => {
            let then = whole_seconds(SystemTime::now().duration_since(UNIX_EPOCH).ok()? + wait);
            (
                RETRY_AFTER,
                httpdate::fmt_http_date(UNIX_EPOCH + Duration::from_secs(then))
                    .try_into()
                    .ok()?,
            )
        }
    })
}
