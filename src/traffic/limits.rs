//! The caps on buffers, tables and waits. docs/limits.md gives the outcome at each.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::net::NetLimits;
use crate::settings::Invalid;
use crate::units::{Size, Span};

#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Limits {
    /// A body that a toxic or matcher needs whole, after decompression.
    pub(crate) body: Size,
    /// All such bodies at once, with the copies that recording and the findings keep.
    pub(super) held: Size,
    /// One event of a stream that is watched or edited.
    pub(crate) event: Size,
    /// A request's or reply's first line and headers.
    pub(crate) head: Size,
    /// The number of headers in a head.
    pub(crate) headers: usize,
    /// What a `latency` toxic may hold for one connection or body before the sender has to wait.
    pub(crate) delayed: Size,
    /// Distinct values of each metric label.
    pub(crate) label_values: usize,
    /// Distinct requests that each toxic with `draw: content` remembers.
    pub(crate) fingerprints: usize,
    /// Failed calls that wait for a retry.
    pub(crate) calls: usize,
    /// Connecting to an upstream, TLS included.
    pub(crate) connect_timeout: Span,
    /// From a request's first byte to the end of its head, and a pause in an upload that is being
    /// read whole.
    pub(crate) head_timeout: Span,
    /// An HTTP client that is idle, or any peer that reads nothing of what it is sent.
    pub(crate) idle_timeout: Span,
    /// An idle upstream connection.
    pub(crate) pool_timeout: Span,
    /// Requests in progress at shutdown.
    pub(crate) drain_timeout: Span,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            body: Size(64 << 20),
            held: Size(512 << 20),
            event: Size(16 << 20),
            head: Size(256 << 10),
            headers: 256,
            delayed: Size(16 << 20),
            label_values: 500,
            fingerprints: 100_000,
            calls: 20_000,
            connect_timeout: Span::seconds(10),
            head_timeout: Span::seconds(20),
            idle_timeout: Span::seconds(300),
            pool_timeout: Span::seconds(30),
            drain_timeout: Span::seconds(5),
        }
    }
}

impl Limits {
    pub(crate) fn check(&self) -> Result<(), Invalid> {
        /// What the `http` crate's header map can hold, with room for the proxy's own.
        const MAX_HEADERS: usize = 10_000;
        let amounts = [
            ("body", self.body.0),
            ("held", self.held.0),
            ("event", self.event.0),
            ("headers", self.headers),
            ("delayed", self.delayed.0),
            ("label_values", self.label_values),
            ("fingerprints", self.fingerprints),
            ("calls", self.calls),
            (
                "connect_timeout",
                self.connect_timeout.0.as_millis() as usize,
            ),
            ("head_timeout", self.head_timeout.0.as_millis() as usize),
            ("idle_timeout", self.idle_timeout.0.as_millis() as usize),
        ];
        match amounts.iter().find(|(_, amount)| *amount == 0) {
            Some((key, _)) => Err(Invalid::new("must be above 0").at(*key)),
            None if self.headers > MAX_HEADERS => {
                Err(Invalid::new(format!("can be at most {MAX_HEADERS}")).at("headers"))
            }
            None if self.head.0 < 8192 => Err(Invalid::new("must be 8KiB or more").at("head")),
            None => Ok(()),
        }
    }

    pub(crate) fn net(&self) -> NetLimits {
        NetLimits {
            head_bytes: self.head.0,
            headers: self.headers,
            connect_timeout: self.connect_timeout.0,
            pool_timeout: self.pool_timeout.0,
            head_timeout: self.head_timeout.0,
            idle_timeout: self.idle_timeout.0,
        }
    }
}
