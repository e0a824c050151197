//! An address that the server posts to by itself: a webhook, or a collector of traces.

use std::borrow::Cow;
use std::collections::BTreeMap;

use http::{HeaderName, HeaderValue};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::Value;

use crate::settings::{self, Invalid, Within};
use crate::traffic::{is_secret_name, remember_secret};

pub(crate) type Headers = BTreeMap<String, String>;

/// It is written as a URL alone, or as `url` and `headers`.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct Webhook {
    pub(crate) url: String,
    pub(crate) headers: Headers,
}

/// A message for a webhook.
pub(crate) struct Notice {
    pub(crate) webhook: Webhook,
    /// What it is about, for the log, where the address must not appear.
    pub(crate) subject: String,
    pub(crate) body: Value,
}

impl Webhook {
    pub(crate) fn check(&self) -> Result<(), Invalid> {
        check_url(&self.url)?;
        check_headers(&self.headers).within("headers")
    }
}

impl<'de> Deserialize<'de> for Webhook {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Written {
            url: String,
            #[serde(default)]
            headers: Headers,
        }
        let value = match Value::deserialize(deserializer)? {
            Value::String(url) => serde_json::json!({"url": url}),
            value => value,
        };
        let Written { url, headers } = settings::read(&value).map_err(de::Error::custom)?;
        Ok(Self { url, headers })
    }
}

impl JsonSchema for Webhook {
    fn schema_name() -> Cow<'static, str> {
        "Webhook".into()
    }

    fn json_schema(types: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "type": ["string", "object"],
            "properties": {"url": {"type": "string"}, "headers": types.subschema_for::<Headers>()},
            "required": ["url"],
            "additionalProperties": false,
        })
    }
}

pub(super) fn check_url(url: &str) -> Result<(), Invalid> {
    let is_usable = url.parse::<http::Uri>().is_ok_and(|url| {
        let has_user = url.authority().is_some_and(|at| at.as_str().contains('@'));
        matches!(url.scheme_str(), Some("http" | "https")) && !has_user
    });
    if !is_usable {
        return Err(Invalid::new(
            "must be an http:// or https:// URL with no user name",
        ));
    }
    Ok(())
}

/// From now on, the credentials among them are blanked.
pub(super) fn check_headers(headers: &Headers) -> Result<(), Invalid> {
    for (name, value) in headers {
        if is_secret_name(name) {
            remember_secret(value);
        }
        if HeaderName::try_from(name).is_err() || HeaderValue::try_from(value).is_err() {
            return Err(Invalid::new("is not a valid header").at(name.as_str()));
        }
    }
    Ok(())
}
