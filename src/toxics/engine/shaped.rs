//! Applies a wire toxic to one HTTP message: its head, then its body.

use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::Bytes;
use http::HeaderMap;
use http::header::CONTENT_LENGTH;
use http_body::{Body as _, Frame};
use serde_json::json;
use tokio::time::Instant;
use tokio_util::sync::WaitForCancellationFutureOwned;

use super::action::Flow;
use super::activation::Activation;
use super::shaper::{Loss, WireToxic};
use super::stage::{Output, Stage};
use crate::net::body::{self, Polled, Response};
use crate::net::{Body, Cut, Failure, Side, Timer};
use crate::traffic::{Effect, Reply, Request};
use crate::units::Span;

/// A cut waits this much longer for the rest of a request. Many clients write the body a moment
/// after the head, and without the body nobody could tell what the request was.
const UPLOAD_GRACE: Duration = Duration::from_secs(1);

pub(crate) async fn shape_request(
    toxic: &dyn WireToxic,
    activation: Activation,
    mut request: Request,
) -> Flow {
    if let Some(loss) = toxic.loss() {
        let failure = lose(loss, activation, request.drain(), UPLOAD_GRACE).await;
        return Flow::Break(Err(failure));
    }
    let body = request.take_body();
    let shaped = Shaped::after_head(toxic, activation, body, &mut request.head.headers).await;
    request.set_body(shaped);
    Flow::Continue(request)
}

pub(crate) async fn shape_reply(
    toxic: &dyn WireToxic,
    activation: Activation,
    reply: Response,
) -> Reply {
    let (mut head, mut body) = reply.into_parts();
    if let Some(loss) = toxic.loss() {
        return Err(lose(loss, activation, body::drain(&mut body), Duration::ZERO).await);
    }
    let shaped = Shaped::after_head(toxic, activation, body, &mut head.headers).await;
    Ok(Response::from_parts(head, shaped))
}

/// Swallows a message. Its sender is read meanwhile, so it notices nothing, and its leaving is
/// noticed. The cut comes up to `grace` late if the message has yet to end.
async fn lose(
    loss: Loss,
    mut activation: Activation,
    drain: impl Future<Output = Result<(), Failure>>,
    grace: Duration,
) -> Failure {
    activation.applied(
        Effect::Dropped,
        json!({"stream": activation.toxic.spec.stream, "after": loss.after.map(Span)}),
    );
    activation.set_holding(true);
    let started = Instant::now();
    let until_due = async |delay: Duration| match loss.after {
        Some(after) => {
            let wait = after
                .saturating_add(delay)
                .saturating_sub(started.elapsed());
            tokio::time::sleep(wait).await;
        }
        None => std::future::pending().await,
    };
    // This ends on time if the message has ended by then, whole or through the upstream's fault.
    // Otherwise the timer with the grace ends the wait.
    let swallowing = async {
        match drain.await {
            Err(failure) if failure.side == Side::Client => return Err(failure),
            _ => until_due(Duration::ZERO).await,
        }
        Ok(())
    };
    tokio::select! {
        biased;
        swallowed = swallowing => {
            if let Err(left) = swallowed {
                return left;
            }
        }
        () = until_due(grace) => {}
        () = activation.released() => {}
    }
    activation.set_holding(false);
    Failure::injected(loss.cut)
}

struct Shaped {
    source: Body,
    stage: Stage,
    /// The trailers or failure that the source ended with.
    last: Option<Result<Frame<Bytes>, Failure>>,
    timer: Timer,
    /// `None` once it has resolved.
    released: Option<Pin<Box<WaitForCancellationFutureOwned>>>,
    has_length: bool,
    /// Set after part of a chunk, so that it is written before the next part.
    must_yield: bool,
}

impl Shaped {
    /// Waits until the head may leave, and gives the body to send after it.
    async fn after_head(
        toxic: &dyn WireToxic,
        activation: Activation,
        source: Body,
        headers: &mut HeaderMap,
    ) -> Body {
        let now = Instant::now();
        let released = Some(Box::pin(activation.released()));
        let is_empty = source.is_end_stream();
        let mut stage = Stage::default();
        stage.activate(toxic, activation);
        if stage.delays_end() && !is_empty {
            headers.remove(CONTENT_LENGTH);
        } else if let Some(length) = source.size_hint().exact().filter(|_| !is_empty) {
            headers.insert(CONTENT_LENGTH, length.into());
        }
        let due = stage.begin(Some(now)).unwrap_or(now);
        let timer = Timer::at(due);
        let has_length = headers.contains_key(CONTENT_LENGTH);
        let mut shaped = Self {
            source,
            stage,
            last: None,
            timer,
            released,
            has_length,
            must_yield: false,
        };
        if due > now {
            shaped.stage.set_holding(true);
            std::future::poll_fn(|cx| {
                // Reading on stamps each chunk with its true arrival, so its delay overlaps the
                // head's.
                shaped.take_input(cx);
                if shaped.released.is_none() {
                    Poll::Ready(())
                } else {
                    shaped.timer.poll(cx)
                }
            })
            .await;
            shaped.stage.set_holding(false);
        }
        if is_empty {
            Body::default()
        } else {
            Body::new(shaped)
        }
    }

    fn take_input(&mut self, cx: &mut Context<'_>) {
        if self
            .released
            .take_if(|released| released.as_mut().poll(cx).is_ready())
            .is_some()
        {
            self.stage.deactivate();
        }
        while self.stage.wants_input()
            && let Poll::Ready(frame) = Pin::new(&mut self.source).poll_frame(cx)
        {
            match frame {
                Some(Ok(frame)) if frame.is_data() => self
                    .stage
                    .push(frame.into_data().unwrap_or_default(), Instant::now()),
                last => {
                    self.last = last;
                    self.stage.push_end(Instant::now());
                }
            }
        }
    }
}

impl http_body::Body for Shaped {
    type Data = Bytes;
    type Error = Failure;

    fn poll_frame(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Polled {
        let this = self.get_mut();
        if std::mem::take(&mut this.must_yield) {
            cx.waker().wake_by_ref();
            return Poll::Pending;
        }
        loop {
            this.take_input(cx);
            let was_full = !this.stage.wants_input();
            return Poll::Ready(match this.stage.pull(Instant::now()) {
                Output::Chunk(chunk) => {
                    this.must_yield = was_full && !this.stage.is_empty();
                    Some(Ok(Frame::data(chunk)))
                }
                Output::End if this.has_length && this.stage.has_discarded() => {
                    Some(Err(Failure::injected(Cut::Close)))
                }
                Output::End => this.last.take(),
                Output::Cut(cut) => Some(Err(Failure::injected(cut))),
                // Discarding made room, and the source has not been asked to wake us.
                Output::Pending(_) if was_full && this.stage.wants_input() => continue,
                Output::Pending(None) => return Poll::Pending,
                Output::Pending(Some(due)) => {
                    this.timer.reset(due);
                    ready!(this.timer.poll(cx));
                    continue;
                }
            });
        }
    }
}
