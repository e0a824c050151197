//! What is learned of a request's body as it passes: its size, its identity, and its outer keys.

use super::capture::Capture;
use super::history_end::HistoryEnd;
use super::identity::{BodyForm, BodyHash, Canonicalizer, IdempotencyKey, Identity, Sink};
use crate::dialect::{HISTORY_KEYS, REQUEST_KEYS};
use crate::json::JsonScanner;

/// What has come of a request's body so far.
#[derive(Default)]
pub(crate) struct Upload {
    pub(crate) bytes: u64,
    /// The start of the decoded body.
    pub(crate) capture: Capture,
    /// The identity that the request has if its body breaks off.
    pub(crate) head_identity: Identity,
    /// `None` until all of the body has come.
    pub(crate) identity: Option<Identity>,
    pub(crate) key: Option<IdempotencyKey>,
    pub(crate) history_end: HistoryEnd,
    /// The exchange has been recorded, so whatever comes later is of no use.
    pub(super) is_closed: bool,
}

/// Reads the decoded body once, for both its identity and its shape.
pub(super) struct UploadReader {
    canonicalizer: Canonicalizer,
    digest: Digest,
}

/// The hash of a canonical body, and its outer keys if they are wanted.
pub(super) struct Digest {
    pub(super) hash: BodyHash,
    pub(super) scanner: Option<JsonScanner>,
    pub(super) history_end: HistoryEnd,
}

impl UploadReader {
    pub(super) fn new(form: BodyForm, wants_shape: bool) -> Self {
        let digest = Digest {
            hash: BodyHash::default(),
            scanner: wants_shape.then(|| JsonScanner::unvalidated(REQUEST_KEYS)),
            history_end: HistoryEnd::default(),
        };
        Self {
            canonicalizer: Canonicalizer::new(form),
            digest,
        }
    }

    pub(super) fn push(&mut self, bytes: &[u8]) {
        self.canonicalizer.push(bytes, &mut self.digest);
    }

    /// The digest is lent and not moved, since it is about a kilobyte.
    pub(super) fn finish(&mut self) -> (&mut Digest, Option<IdempotencyKey>) {
        let key = self.canonicalizer.finish(&mut self.digest);
        // A prompt that is one text has not been passed over, and the scanner has its start.
        if let Some(scanner) = &self.digest.scanner
            && self.digest.history_end.as_bytes().is_empty()
            && let Some(text) = HISTORY_KEYS.iter().find_map(|key| scanner.get(key))
        {
            self.digest.history_end.push(text);
        }
        (&mut self.digest, key)
    }
}

impl Sink for Digest {
    fn write(&mut self, bytes: &[u8]) {
        self.hash.write(bytes);
        if let Some(scanner) = &mut self.scanner {
            scanner.push(bytes);
        }
    }

    /// Nearly all of a prompt is its history, which the scanner is spared.
    fn write_unread(&mut self, bytes: &[u8]) {
        self.hash.write(bytes);
        let key = self.scanner.as_ref().and_then(JsonScanner::current_key);
        if key.is_some_and(|key| HISTORY_KEYS.contains(&key)) {
            self.history_end.push(bytes);
        }
    }
}
