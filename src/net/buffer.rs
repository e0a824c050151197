//! Holds a body whole, within a bound on each body and on all of them together.

use std::collections::VecDeque;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll};

use bytes::Bytes;
use http_body::{Body as _, Frame};
use http_body_util::BodyExt;

use super::body::{Body, Polled, full};
use super::failure::Failure;

/// Why a body could not be read whole.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub(crate) enum BufferError {
    #[error("it is over limits.body, or limits.held is used up")]
    TooLarge,
    #[error("its sender broke off")]
    Incomplete,
}

/// How much may be held: of one body, and of all at once.
#[derive(Clone, Copy)]
pub(crate) struct MemoryBudget<'a> {
    pub(crate) each: usize,
    pub(crate) all: usize,
    pub(crate) in_use: &'a Arc<AtomicUsize>,
}

/// Bytes that count against a [`MemoryBudget`] for as long as anything refers to them.
struct Counted<B> {
    bytes: B,
    counted: usize,
    in_use: Arc<AtomicUsize>,
}

impl MemoryBudget<'_> {
    /// A smaller body is always held, so that large ones cannot starve ordinary traffic. It costs no more than its
    /// connection's buffers do.
    const FREE: usize = 64 << 10;

    /// `None` if there is no room for them.
    pub(crate) fn admit(self, bytes: Bytes) -> Option<Bytes> {
        let mut counted = Counted {
            counted: 0,
            in_use: self.in_use.clone(),
            bytes,
        };
        counted
            .grow_to(counted.bytes.len(), self)
            .then(|| Bytes::from_owner(counted))
    }
}

impl<B> Counted<B> {
    fn grow_to(&mut self, length: usize, room: MemoryBudget<'_>) -> bool {
        let more = length.saturating_sub(self.counted);
        let take = |used: usize| used.checked_add(more).filter(|total| *total <= room.all);
        let fits = length <= room.each
            && (length <= MemoryBudget::FREE
                || more == 0
                || self.in_use.fetch_update(Relaxed, Relaxed, take).is_ok());
        self.counted += if fits && length > MemoryBudget::FREE {
            more
        } else {
            0
        };
        fits
    }
}

impl<B: AsRef<[u8]>> AsRef<[u8]> for Counted<B> {
    fn as_ref(&self) -> &[u8] {
        self.bytes.as_ref()
    }
}

impl<B> Drop for Counted<B> {
    fn drop(&mut self) {
        self.in_use.fetch_sub(self.counted, Relaxed);
    }
}

/// Reads a body whole. Whatever the result, `body` can still be sent on exactly as it came.
pub(crate) async fn buffer_body(
    body: &mut Body,
    room: MemoryBudget<'_>,
    give_up: impl Future<Output = ()>,
) -> Result<Bytes, BufferError> {
    // Room for a declared length is taken at once, or many large bodies would each get a part and none be whole.
    let mut counted = Counted {
        bytes: Vec::new(),
        counted: 0,
        in_use: room.in_use.clone(),
    };
    if !counted.grow_to(
        usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX),
        room,
    ) {
        return Err(BufferError::TooLarge);
    }
    // Chunks are joined as they come: a million small ones must cost no more than their bytes.
    let mut first = Bytes::new();
    let (mut last, mut unheld) = (None, None);
    let mut give_up = std::pin::pin!(give_up);
    while unheld.is_none() && last.is_none() {
        let frame = tokio::select! {
            biased;
            frame = body.frame() => frame,
            () = &mut give_up => {
                unheld = Some(BufferError::Incomplete);
                break;
            }
        };
        match frame.map(|frame| frame.map(Frame::into_data)) {
            None => break,
            Some(Ok(Ok(data))) if first.is_empty() && counted.bytes.is_empty() => first = data,
            Some(Ok(Ok(data))) => {
                counted.bytes.extend_from_slice(&std::mem::take(&mut first));
                counted.bytes.extend_from_slice(&data);
            }
            Some(Ok(Err(trailers))) => last = Some(Ok(trailers)),
            Some(Err(failure)) => {
                (last, unheld) = (Some(Err(failure)), Some(BufferError::Incomplete))
            }
        }
        if !counted.grow_to(first.len() + counted.bytes.len(), room) {
            unheld = Some(BufferError::TooLarge);
        }
    }
    let held = if counted.bytes.is_empty() {
        first
    } else {
        Bytes::from_owner(counted)
    };
    *body = match (&unheld, last) {
        (None, None) => full(held.clone()),
        (_, last) => {
            let rest = last.is_none().then(|| std::mem::take(body));
            Body::new(Resumed {
                read: [Ok(Frame::data(held.clone()))]
                    .into_iter()
                    .chain(last)
                    .collect(),
                rest,
            })
        }
    };
    unheld.map_or(Ok(held), Err)
}

/// Frames that were already read, then the rest of their body.
struct Resumed {
    read: VecDeque<Result<Frame<Bytes>, Failure>>,
    rest: Option<Body>,
}

impl http_body::Body for Resumed {
    type Data = Bytes;
    type Error = Failure;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Polled {
        match (self.read.pop_front(), &mut self.rest) {
            (None, Some(rest)) => Pin::new(rest).poll_frame(cx),
            (frame, _) => Poll::Ready(frame),
        }
    }
}
