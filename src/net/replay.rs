//! A request body that can be sent again, for HTTP/2 streams that the server provably did not
//! process.

use std::pin::Pin;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use http_body::{Body as _, Frame, SizeHint};
use parking_lot::Mutex;

use super::body::{Body, Polled};
use super::failure::{Failure, Side};

/// A server turns a stream down before it grants more window, so little more than one window is
/// ever sent.
const MAX_KEPT: usize = 8 << 20;

pub(super) struct Replay(Arc<Mutex<Source>>, BodyFailure);

/// Why the body broke off, if it did. HTTP/2 reports only that the stream was reset.
pub(super) type BodyFailure = Arc<OnceLock<Failure>>;

struct Source {
    body: Body,
    /// What has been read of `body`. `None` once it cannot all be given again.
    kept: Option<Vec<Bytes>>,
    kept_bytes: usize,
    ended: bool,
    /// Only the newest attempt may read.
    attempt: u32,
    failure: BodyFailure,
}

struct ReplayedBody {
    source: Arc<Mutex<Source>>,
    number: u32,
    position: usize,
    size: SizeHint,
}

impl Replay {
    pub(super) fn new(body: Body) -> Self {
        let failure = BodyFailure::default();
        let source = Source {
            body,
            kept: Some(Vec::new()),
            kept_bytes: 0,
            ended: false,
            attempt: 0,
            failure: failure.clone(),
        };
        Self(Arc::new(Mutex::new(source)), failure)
    }

    pub(super) fn failure(&self) -> BodyFailure {
        self.1.clone()
    }

    /// The body from its start, if that is still possible.
    pub(super) fn attempt(&self) -> Option<Body> {
        let mut source = self.0.lock();
        source.kept.as_ref()?;
        source.attempt += 1;
        let exact = source.body.size_hint().exact();
        let size = exact.map_or_else(SizeHint::new, |rest| {
            SizeHint::with_exact(rest + source.kept_bytes as u64)
        });
        Some(Body::new(ReplayedBody {
            source: self.0.clone(),
            number: source.attempt,
            position: 0,
            size,
        }))
    }
}

impl http_body::Body for ReplayedBody {
    type Data = Bytes;
    type Error = Failure;

    fn poll_frame(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Polled {
        let this = self.get_mut();
        let source = &mut *this.source.lock();
        if source.attempt != this.number {
            return Poll::Ready(Some(Err(Failure::new(
                Side::Proxy,
                "superseded",
                "the request was sent again",
            ))));
        }
        if let Some(chunk) = source
            .kept
            .as_ref()
            .and_then(|kept| kept.get(this.position))
        {
            this.position += 1;
            return Poll::Ready(Some(Ok(Frame::data(chunk.clone()))));
        }
        if source.ended {
            return Poll::Ready(None);
        }
        let frame = ready!(Pin::new(&mut source.body).poll_frame(cx));
        if let Some(Err(failure)) = &frame {
            source.failure.get_or_init(|| failure.clone());
        }
        let wanted = source.kept_bytes < MAX_KEPT && Arc::strong_count(&this.source) > 1;
        match (
            frame
                .as_ref()
                .map(|frame| frame.as_ref().map(Frame::data_ref)),
            &mut source.kept,
        ) {
            (None, _) => source.ended = true,
            (Some(Ok(Some(chunk))), Some(kept)) if wanted => {
                kept.push(chunk.clone());
                source.kept_bytes += chunk.len();
                this.position += 1;
            }
            _ => source.kept = None,
        }
        Poll::Ready(frame)
    }

    fn is_end_stream(&self) -> bool {
        let source = self.source.lock();
        source
            .kept
            .as_ref()
            .is_none_or(|kept| self.position == kept.len())
            && source.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.size
    }
}
