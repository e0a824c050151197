//! The HTTP version that is spoken to an upstream.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Which HTTP version to speak to an upstream.
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Protocol {
    /// What TLS negotiates. Without TLS: HTTP/2 if both the client and the upstream speak it.
    #[default]
    Auto,
    Http1,
    Http2,
}
