//! Makes a request's body canonical as it passes, at any size.

use http::HeaderMap;
use http::header::CONTENT_TYPE;

use super::json::JsonFilter;
use super::key::IdempotencyKey;
use super::segments::SegmentFilter;
use super::sink::Sink;
use crate::dialect::DialectName;
use crate::json::{JsonScanner, Keys};

/// What has to be known about a body, beyond its bytes, to make it canonical.
#[derive(Default)]
pub(crate) struct BodyForm {
    boundary: Option<String>,
    is_prompt: bool,
    is_rpc: bool,
}

impl BodyForm {
    pub(crate) fn of(headers: &HeaderMap, dialect: DialectName) -> Self {
        Self {
            boundary: boundary_in(headers),
            is_prompt: !dialect.is_for_tools(),
            is_rpc: dialect == DialectName::Mcp,
        }
    }

    /// For a whole body whose headers were not kept, as a cassette's are not.
    pub(crate) fn guess(body: &[u8]) -> Self {
        /// RFC 2046 allows 70 characters, after the two dashes and before the line end.
        const MAX_BOUNDARY_LINE: usize = 74;
        // Some clients write an empty line before the first boundary.
        let parts = body.trim_ascii_start();
        let start = String::from_utf8_lossy(&parts[..parts.len().min(MAX_BOUNDARY_LINE)]);
        let boundary = start
            .strip_prefix("--")
            .and_then(|rest| rest.split_once("\r\n"))
            .map(|(boundary, _)| boundary.to_owned());
        Self {
            boundary: boundary.filter(|boundary| !boundary.is_empty()),
            is_prompt: false,
            is_rpc: JsonScanner::of(body, &const { Keys::new(&["jsonrpc"]) })
                .get("jsonrpc")
                .is_some(),
        }
    }
}

/// Gives the same output however the body is split into chunks.
pub(crate) struct Canonicalizer(Filter);

enum Filter {
    /// Nothing but white space has come. Clients mislabel their bodies, so the first other byte
    /// decides.
    Undecided(BodyForm),
    Json(JsonFilter),
    Segments(Box<SegmentFilter>),
    Opaque,
}

impl Canonicalizer {
    pub(crate) fn new(form: BodyForm) -> Self {
        Self(match &form.boundary {
            Some(boundary) => Filter::Segments(Box::new(SegmentFilter::for_multipart(boundary))),
            None => Filter::Undecided(form),
        })
    }

    /// Writes a whole body to `sink`, and gives its idempotency key.
    pub(crate) fn whole(
        form: BodyForm,
        body: &[u8],
        sink: &mut impl Sink,
    ) -> Option<IdempotencyKey> {
        let mut canonicalizer = Self::new(form);
        canonicalizer.push(body, sink);
        canonicalizer.finish(sink)
    }

    pub(crate) fn push(&mut self, bytes: &[u8], sink: &mut impl Sink) {
        match &mut self.0 {
            Filter::Json(filter) => filter.push(bytes, sink),
            Filter::Segments(filter) => filter.push(bytes, sink),
            Filter::Opaque => sink.write(bytes),
            Filter::Undecided(form) => {
                let is_preamble =
                    |byte: &&u8| byte.is_ascii_whitespace() || "\u{feff}".as_bytes().contains(byte);
                let (preamble, rest) = bytes.split_at(bytes.iter().take_while(is_preamble).count());
                sink.write(preamble);
                self.0 = match rest.first() {
                    None => return,
                    Some(b'{' | b'[') => Filter::Json(JsonFilter::new(form.is_prompt, form.is_rpc)),
                    Some(first) if first.is_ascii_alphanumeric() || *first == b'_' => {
                        Filter::Segments(Box::new(SegmentFilter::for_form()))
                    }
                    Some(_) => Filter::Opaque,
                };
                self.push(rest, sink);
            }
        }
    }

    /// Writes what was held back, and gives the body's idempotency key.
    pub(crate) fn finish(&mut self, sink: &mut impl Sink) -> Option<IdempotencyKey> {
        match std::mem::replace(&mut self.0, Filter::Opaque) {
            Filter::Json(filter) => filter.finish(sink),
            Filter::Segments(filter) => filter.finish(sink),
            Filter::Undecided(_) | Filter::Opaque => None,
        }
    }
}

/// The canonical form of a whole body.
pub(crate) fn canonical_body(form: BodyForm, body: &[u8]) -> Vec<u8> {
    let mut canonical = Vec::new();
    Canonicalizer::whole(form, body, &mut canonical);
    canonical
}

fn boundary_in(headers: &HeaderMap) -> Option<String> {
    let content_type = headers.get(CONTENT_TYPE)?;
    // Most types have no parameter at all, which is far quicker to see.
    memchr::memchr(b'=', content_type.as_bytes())?;
    let (_, rest) = content_type.to_str().ok()?.split_once("boundary=")?;
    let boundary = rest.split(';').next()?.trim().trim_matches('"');
    (!boundary.is_empty()).then(|| boundary.to_owned())
}
