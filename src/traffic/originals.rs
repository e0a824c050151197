//! The bodies of an exchange as they were before its toxics changed them.

use std::sync::Arc;

use bytes::Bytes;
use http::HeaderMap;
use parking_lot::Mutex;

use super::capture::Capture;
use super::secrets::Redactor;
use crate::codec::Framing;
use crate::net::MemoryBudget;

/// This much of a body that a toxic may change is copied, before the toxics and after them. A
/// stream takes some hundred bytes for each word, so the journal's usual copy would be too short.
pub(crate) const COMPARED_SIZE: usize = 4 << 20;

#[derive(Clone, Default)]
pub(crate) struct Originals {
    /// The request's body as the client sent it, and as the last toxic left it.
    pub(crate) request: Option<[Bytes; 2]>,
    /// `None` if the upstream gave no reply, or if that could not be copied.
    pub(crate) reply: Option<OriginalReply>,
}

#[derive(Clone)]
pub(crate) struct OriginalReply {
    pub(crate) body: Bytes,
    pub(crate) framing: Option<Framing>,
    /// A toxic that cuts a reply ends the exchange before the rest has been read.
    pub(crate) is_whole: bool,
    /// For a reply that is not whole. A trial's recorder still reads the rest, which arrives here.
    pub(crate) later: Option<ReplyLog>,
}

/// Collects the originals of one exchange. A context has this only if its bodies are to be shown.
/// The request's editors write `request`, and the stage that asks the upstream writes `reply`.
#[derive(Default)]
pub(crate) struct OriginalsLog {
    request: Mutex<Option<[Bytes; 2]>>,
    pub(crate) reply: ReplyLog,
    /// Knows the credentials in the head of the upstream's reply, which the client may never get.
    redactor: Mutex<Redactor>,
}

#[derive(Clone, Default)]
pub(crate) struct ReplyLog(Arc<Mutex<Option<ReplyCopy>>>);

struct ReplyCopy {
    capture: Capture,
    framing: Option<Framing>,
    is_whole: bool,
}

impl OriginalsLog {
    /// The bodies are copied and not shared, since those that toxics need must be freed once they
    /// have been sent. A copy for which the memory budget has no room is done without.
    pub(super) fn note_edit(&self, before: &[u8], after: &[u8], memory: &MemoryBudget) {
        let copy = |body| Capture::copy_of(body, memory, COMPARED_SIZE);
        let mut request = self.request.lock();
        let first = request
            .take()
            .map(|[first, _]| first)
            .or_else(|| copy(before));
        *request = first.and_then(|first| Some([first, copy(after)?]));
    }

    pub(crate) fn note_reply_head(&self, headers: &HeaderMap) {
        self.redactor.lock().learn_headers(headers);
    }

    pub(crate) fn teach(&self, redactor: &mut Redactor) {
        redactor.learn_from(&self.redactor.lock());
    }

    /// For the end of the exchange.
    pub(crate) fn take(&self, memory: &MemoryBudget) -> Originals {
        Originals {
            request: self.request.lock().take(),
            reply: self
                .reply
                .take_whole()
                .or_else(|| self.reply.so_far(memory)),
        }
    }
}

impl ReplyLog {
    pub(crate) fn begin(&self, memory: &MemoryBudget, framing: Option<Framing>) {
        *self.0.lock() = Some(ReplyCopy {
            capture: Capture::new(memory, COMPARED_SIZE),
            framing,
            is_whole: false,
        });
    }

    pub(crate) fn add(&self, decoded: &[u8]) {
        if let Some(copy) = &mut *self.0.lock() {
            copy.capture.push(decoded);
        }
    }

    pub(crate) fn end(&self) {
        if let Some(copy) = &mut *self.0.lock() {
            copy.is_whole = copy.capture.wants_more();
        }
    }

    /// `None` unless all of the reply has been copied.
    pub(crate) fn take_whole(&self) -> Option<OriginalReply> {
        let copy = self.0.lock().take_if(|copy| copy.is_whole)?;
        Some(OriginalReply {
            body: copy.capture.finish()?,
            framing: copy.framing,
            is_whole: true,
            later: None,
        })
    }

    fn so_far(&self, memory: &MemoryBudget) -> Option<OriginalReply> {
        let log = self.0.lock();
        let copy = log.as_ref()?;
        Some(OriginalReply {
            body: copy.capture.snapshot(memory)?,
            framing: copy.framing,
            is_whole: false,
            later: Some(self.clone()),
        })
    }
}
