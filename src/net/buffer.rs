//! Reads a body whole, within the memory budget.

use std::collections::VecDeque;
use std::pin::Pin;
use std::task::{Context, Poll};

use bytes::Bytes;
use http_body::{Body as _, Frame};
use http_body_util::BodyExt;

use super::body::{Body, Polled, full};
use super::failure::Failure;
use super::memory::{MemoryBudget, OverBudget, Purpose};

/// Why a body could not be read whole.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub(crate) enum BufferError {
    #[error("it is over limits.body, or limits.held is used up")]
    TooLarge,
    #[error("its sender broke off")]
    Incomplete,
}

/// Reads a body whole. Whatever the result, `body` can still be sent on exactly as it came.
///
/// `give_up` starts afresh at each wait for more. If it ends with `None`, the rest of the body is
/// left unread. If it ends with a failure, the body becomes that failure, and what was read of it
/// is freed.
pub(crate) async fn buffer_body<F>(
    body: &mut Body,
    memory: &MemoryBudget,
    mut give_up: impl FnMut() -> F,
) -> Result<Bytes, BufferError>
where
    F: Future<Output = Option<Failure>>,
{
    let declared = usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX);
    let mut buffer = memory.buffer(Purpose::Traffic);
    // Room for a declared length is taken at once, or many large bodies would each get a part and
    // none be whole.
    buffer
        .reserve(declared)
        .map_err(|_| BufferError::TooLarge)?;

    let (result, unbuffered, is_ended) = loop {
        let frame = tokio::select! {
            biased;
            frame = body.frame() => frame,
            failure = give_up() => {
                let Some(failure) = failure else {
                    break (Err(BufferError::Incomplete), None, false);
                };
                *body = Body::new(Resumed { read: [Err(failure)].into(), rest: None });
                return Err(BufferError::Incomplete);
            }
        };
        match frame {
            None => {
                let whole = buffer.freeze();
                *body = full(whole.clone());
                return Ok(whole);
            }
            Some(Err(failure)) => break (Err(BufferError::Incomplete), Some(Err(failure)), true),
            Some(Ok(frame)) => match frame.data_ref().map(|data| buffer.extend(data)) {
                Some(Ok(())) => {}
                Some(Err(OverBudget)) => {
                    break (Err(BufferError::TooLarge), Some(Ok(frame)), false);
                }
                // Trailers end a body.
                None => break (Ok(()), Some(Ok(frame)), true),
            },
        }
    };

    let start = buffer.freeze();
    let mut read = VecDeque::from([Ok(Frame::data(start.clone()))]);
    read.extend(unbuffered);
    let rest = (!is_ended).then(|| std::mem::take(body));
    *body = Body::new(Resumed { read, rest });
    result.map(|()| start)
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
