//! Keeps one exchange's credentials out of a cassette, in a way that lets the exchange be found and
//! played again.

use std::borrow::Cow;

use bytes::Bytes;
use http::HeaderMap;
use http::request::Parts;

use super::format::{Asked, Chunk};
use crate::codec::Framing;
use crate::traffic::{Redactor, canonical_query, in_ambiguous_fields, in_path, tag_of};

/// A random token in a path, or under a name like `key`, may be a bot's key, or it may be the id of a
/// record. So it is not simply blanked, but replaced by a tag made from its hash. Requests for
/// different records stay different, and in a reply that is played the tag becomes the token again.
pub(super) struct Masking {
    redactor: Redactor,
    /// Knows only the credentials in the request's head. A copy of one is no id, and is blanked so
    /// that the request is found with another key too.
    of_head: Redactor,
    /// Each token of the request, and its tag.
    tokens: Vec<(String, String)>,
}

impl Masking {
    /// `redactor` knows the credentials in the request's head, if the head is at hand.
    pub(super) fn new(mut redactor: Redactor, path: &str, body: &[u8]) -> Self {
        /// Each token costs a pass over each body.
        const MAX_TOKENS: usize = 16;
        let of_head = redactor.clone();
        redactor.learn_body(body);
        let in_target = in_path(path).map(|range| &path[range]);
        let in_body = in_ambiguous_fields(body)
            .into_iter()
            .filter_map(|range| str::from_utf8(&body[range]).ok());
        let tokens = in_target
            .chain(in_body)
            .filter(|token| !of_head.has_learned(token.as_bytes()))
            .take(MAX_TOKENS)
            .map(|token| (token.to_owned(), tag_of(token.as_bytes())))
            .collect();
        Self {
            redactor,
            of_head,
            tokens,
        }
    }

    /// Learns the credentials that a reply brings, such as a cookie that it sets.
    pub(super) fn learn_reply(&mut self, headers: &HeaderMap, body: &[u8]) {
        self.redactor.learn_headers(headers);
        self.redactor.learn_body(body);
    }

    /// The request as a cassette has it. Masking a request again changes nothing.
    pub(super) fn request(&self, method: &str, target: &str, body: &[u8]) -> Asked {
        let target =
            String::from_utf8_lossy(&self.tag_request_tokens(target.as_bytes())).into_owned();
        Asked {
            method: method.to_owned(),
            host: None,
            target: self.redactor.target(&target),
            body: Chunk::of(self.hide(body)),
        }
    }

    pub(super) fn hide(&self, bytes: &[u8]) -> Vec<u8> {
        let bytes = self.tag_request_tokens(bytes);
        self.redactor.data(&self.tag_other_tokens(&bytes))
    }

    /// Like [`Self::hide`] for one event of a stream.
    pub(super) fn hide_event(&self, event: &[u8], framing: Framing) -> Vec<u8> {
        if framing.is_text() {
            return self.hide(event);
        }
        // A binary frame has a length and a checksum, which have to follow its payload.
        framing.edit_payloads(event, |payload| {
            Some(self.hide(payload)).filter(|hidden| hidden != payload)
        })
    }

    /// Like [`Self::restore`] for a body, or for one event of a stream.
    pub(super) fn restore_chunk(&self, chunk: Bytes, framing: Option<Framing>) -> Bytes {
        let Some(framing) = framing.filter(|framing| !framing.is_text()) else {
            return self.restore(chunk);
        };
        let restore = |payload: &[u8]| {
            let restored = self.restore(Bytes::copy_from_slice(payload));
            (restored != payload).then(|| restored.into())
        };
        framing.edit_payloads(&chunk, restore).into()
    }

    /// Puts the tokens back into part of a recorded reply.
    pub(super) fn restore(&self, mut bytes: Bytes) -> Bytes {
        for (token, tag) in &self.tokens {
            bytes = replaced(&bytes, tag, token).into();
        }
        bytes
    }

    /// These are mostly the tokens that a reply brings. They cannot be restored, but a client that
    /// sends the tag back finds the request that was recorded with the token.
    fn tag_other_tokens(&self, bytes: &[u8]) -> Vec<u8> {
        let mut out = Vec::with_capacity(bytes.len());
        let mut copied = 0;
        for field in in_ambiguous_fields(bytes) {
            let token = &bytes[field.clone()];
            if !self.of_head.has_learned(token) {
                out.extend_from_slice(&bytes[copied..field.start]);
                out.extend_from_slice(tag_of(token).as_bytes());
                copied = field.end;
            }
        }
        out.extend_from_slice(&bytes[copied..]);
        out
    }

    fn tag_request_tokens<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        let mut bytes = Cow::Borrowed(bytes);
        for (token, tag) in &self.tokens {
            bytes = replaced(&bytes, token, tag).into();
        }
        bytes
    }
}

/// A live request's path and canonical query.
pub(super) fn target_of(head: &Parts) -> String {
    match canonical_query(head.uri.query().unwrap_or_default()).as_str() {
        "" => head.uri.path().to_owned(),
        query => format!("{}?{query}", head.uri.path()),
    }
}

fn replaced(bytes: &[u8], old: &str, new: &str) -> Vec<u8> {
    let mut out = Vec::with_capacity(bytes.len());
    let mut copied = 0;
    for start in memchr::memmem::find_iter(bytes, old) {
        out.extend_from_slice(&bytes[copied..start]);
        out.extend_from_slice(new.as_bytes());
        copied = start + old.len();
    }
    out.extend_from_slice(&bytes[copied..]);
    out
}
