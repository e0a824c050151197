//! What judging an agent needs to know about an exchange beyond its record, and how that is gathered as bytes pass.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::header::{CONTENT_TYPE, USER_AGENT};
use http::{HeaderMap, HeaderValue};
use tokio::time::Instant;
use xxhash_rust::xxh3::{Xxh3Default, xxh3_64, xxh3_128, xxh3_128_with_seed};

use super::Observer;
use crate::codec::Decoder;
use crate::dialect::{DialectName, mcp};
use crate::net::Failure;
use crate::net::body::{self, BodyObserver};
use crate::traffic::{Request, RequestContext, Secrets, idempotency, retry_after};

/// A tool's request is kept up to this size, to find its key and planted values. With `findings.deep`, any body is
/// kept up to the second size.
const TOOL_REQUEST: usize = 64 << 10;
pub(super) const DEEP_BODY: usize = 4 << 20;

#[derive(Default)]
pub(super) struct Attempt {
    /// The same for each attempt at one call.
    pub(super) fingerprint: u128,
    /// Whether the table of calls has it as in flight.
    pub(super) is_registered: bool,
    /// A hash of its idempotency key.
    pub(super) key: Option<u64>,
    /// A hash of its credentials and session. With new ones, a request is not the one that was refused.
    pub(super) caller: u64,
    /// Which of an official SDK's own attempts it is, from 0.
    pub(super) sdk_retry: Option<u32>,
    /// When the reply told the client to come back.
    pub(super) come_back: Option<Instant>,
    pub(super) told_wait: Duration,
    pub(super) is_quota: bool,
    /// The query and the decoded body, as far as they are kept.
    pub(super) query: String,
    pub(super) sent: Vec<u8>,
    /// With `findings.deep`.
    pub(super) client: Option<HeaderValue>,
}

impl Attempt {
    /// Reads the head, and has the body watched.
    pub(super) fn start(request: &mut Request, observer: &Arc<Observer>) -> Self {
        let (head, is_deep) = (&request.head, observer.judge.spec.deep);
        let is_tool = matches!(
            request.context.notes().expected,
            DialectName::Json | DialectName::Mcp
        );
        let query = head.uri.query().unwrap_or_default();
        let identifying = if query.is_empty() {
            String::new()
        } else {
            let keyless = idempotency::split_key(query.as_bytes());
            Secrets::identifying_query(keyless.as_ref().map_or(query, |(_, rest)| rest))
        };
        let parts = [
            &request.proxy,
            request.agent.as_deref().unwrap_or_default(),
            head.method.as_str(),
            head.uri.path(),
            &identifying,
        ];
        let (mut caller, mut sdk_retry) = (0_u64, None);
        // One pass costs less than looking for each.
        for (name, value) in &head.headers {
            match name.as_str() {
                "authorization" | "x-api-key" | "api-key" | "cookie" | mcp::SESSION => {
                    caller = caller.wrapping_add(xxh3_64(value.as_bytes()));
                }
                "x-stainless-retry-count" => {
                    sdk_retry = value.to_str().ok().and_then(|count| count.parse().ok())
                }
                _ => {}
            }
        }
        let attempt = Self {
            fingerprint: parts.iter().fold(0, |hash, part| {
                xxh3_128_with_seed(part.as_bytes(), hash as u64)
            }),
            key: (is_tool && !head.method.is_safe())
                .then(|| idempotency::key_in_head(head))
                .flatten(),
            caller,
            sdk_retry,
            query: if is_tool { identifying } else { String::new() },
            client: is_deep
                .then(|| head.headers.get(USER_AGENT).cloned())
                .flatten(),
            ..Self::default()
        };
        let max_kept = observer.journal.body_size.max(if is_deep {
            DEEP_BODY
        } else {
            TOOL_REQUEST * usize::from(is_tool)
        });
        let length = body::declared_length(&head.headers);
        let tap = Tap {
            context: request.context.clone(),
            observer: observer.clone(),
            decoder: (max_kept > 0)
                .then(|| Decoder::for_headers(&head.headers).ok().flatten())
                .flatten(),
            boundary: is_tool.then(|| boundary(&head.headers)).flatten(),
            of_head: attempt.fingerprint,
            hash: Hash::Whole(0),
            length,
            max_kept,
            is_tool,
        };
        let source = request.take_body();
        request.set_body(body::watch(source, length, tap));
        attempt
    }

    pub(super) fn note_reply(&mut self, headers: &HeaderMap) {
        if let Some(wait) = retry_after(headers) {
            (self.come_back, self.told_wait) = (Some(Instant::now() + wait), wait);
        }
    }
}

/// A client draws a new one for each attempt.
fn boundary(headers: &HeaderMap) -> Option<String> {
    let (_, rest) = headers
        .get(CONTENT_TYPE)?
        .to_str()
        .ok()?
        .split_once("boundary=")?;
    Some(rest.split(';').next()?.trim_matches('"').to_owned())
        .filter(|boundary| !boundary.is_empty())
}

/// Counts and hashes a request's body, and keeps its start if that is wanted.
struct Tap {
    context: Arc<RequestContext>,
    observer: Arc<Observer>,
    decoder: Option<Decoder>,
    boundary: Option<String>,
    of_head: u128,
    hash: Hash,
    length: Option<u64>,
    max_kept: usize,
    is_tool: bool,
}

/// Most bodies come in one piece, which needs no state.
enum Hash {
    Whole(u128),
    Running(Box<Xxh3Default>),
}

impl BodyObserver for Tap {
    fn data(&mut self, data: &Bytes) {
        match &mut self.hash {
            Hash::Running(hash) => hash.update(data),
            Hash::Whole(hash) if self.length == Some(data.len() as u64) => *hash = xxh3_128(data),
            Hash::Whole(_) => {
                let mut hash = Box::new(Xxh3Default::new());
                hash.update(data);
                self.hash = Hash::Running(hash);
            }
        }
        let mut notes = self.context.notes();
        notes.request_bytes += data.len() as u64;
        let kept = &mut notes.request_body;
        if kept.len() >= self.max_kept {
            return;
        }
        let mut keep = |bytes: &[u8]| {
            kept.extend_from_slice(&bytes[..bytes.len().min(self.max_kept - kept.len())])
        };
        match &mut self.decoder {
            Some(decoder) => drop(decoder.push(data, self.context.limits.body.0, keep)),
            None => keep(data),
        }
    }

    fn end(self, failure: Option<&Failure>) {
        let mut notes = self.context.notes();
        if failure.is_some() || notes.is_recorded {
            return;
        }
        let mut hash = match &self.hash {
            Hash::Whole(hash) => *hash,
            Hash::Running(hash) => hash.digest128(),
        };
        if self.is_tool && notes.request_body.len() < self.max_kept {
            (hash, notes.key_in_body) = canonical_body(
                &notes.request_body,
                notes.expected,
                self.boundary.as_deref(),
            );
        }
        let fingerprint = *notes.fingerprint.insert(hash ^ self.of_head);
        drop(notes);
        self.observer.judge.begin(fingerprint);
    }
}

/// A hash of a tool's request without what may differ between its attempts, and a hash of its idempotency key.
fn canonical_body(
    content: &[u8],
    dialect: DialectName,
    boundary: Option<&str>,
) -> (u128, Option<u64>) {
    if let Some(boundary) = boundary {
        let (key, rest) = idempotency::split_parts(&String::from_utf8_lossy(content), boundary);
        return (xxh3_128(rest.as_bytes()), key);
    }
    let (key, keyless) = idempotency::split_key(content).unzip();
    let content = keyless.as_ref().map_or(content, String::as_bytes);
    let bare = (dialect == DialectName::Mcp)
        .then(|| mcp::canonical_body(content))
        .flatten();
    (
        xxh3_128(bare.as_ref().map_or(content, String::as_bytes)),
        key,
    )
}
