//! Plays a stream to the client event by event, as a toxic directs: decoded, and with any pauses
//! and cuts.

use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use http_body::Frame;
use tokio::time::{Instant, sleep_until};

use super::activation::Activation;
use super::output::{OutputQueue, Step};
use super::transform::EventTransform;
use crate::codec::{CodecError, Decoder, Framer, Framing, RawEvent};
use crate::dialect::ParsedEvent;
use crate::net::body::{self, Polled, Response};
use crate::net::{Body, Failure, Side};
use crate::traffic::Skip;

/// A compressed stream is decoded in steps of this size, which bounds what one step can grow to.
const DECODE_STEP: usize = 8 * 1024;
const PING_EVERY: Duration = Duration::from_secs(1);

pub(crate) fn transform_stream(
    mut activation: Activation,
    mut reply: Response,
    framing: Framing,
    transform: impl EventTransform,
) -> Response {
    let Ok(decoder) = Decoder::for_headers(reply.headers()) else {
        activation.skip(Skip::UnknownEncoding);
        return reply;
    };
    activation.skip(Skip::NothingToChange);
    body::describe_new_body(reply.headers_mut(), None);
    let transforming = Transforming {
        framer: Some(Framer::new(
            framing.codec(),
            activation.context.limits().event.0,
        )),
        transform,
        activation,
        output: OutputQueue::default(),
    };
    reply.map(|source| {
        Body::new(TransformedBody {
            source,
            unread: Bytes::new(),
            decoder,
            transforming,
            waiting: None,
            is_pinging: false,
        })
    })
}

struct TransformedBody<D> {
    source: Body,
    unread: Bytes,
    decoder: Option<Decoder>,
    transforming: Transforming<D>,
    waiting: Option<BoxFuture<'static, ()>>,
    is_pinging: bool,
}

struct Transforming<D> {
    /// `None` once the toxic has stopped, after which bytes pass as they are.
    framer: Option<Framer>,
    transform: D,
    activation: Activation,
    output: OutputQueue,
}

impl<D: EventTransform> Transforming<D> {
    fn push(&mut self, bytes: &[u8]) {
        if self.activation.is_released() {
            self.stop();
        }
        let Some(framer) = &mut self.framer else {
            return self.output.send(bytes);
        };
        let dialect = self.activation.context.dialect().replies();
        let each = |raw: RawEvent<'_>| {
            if self.output.has_ended {
                return;
            }
            let payload = raw.payload();
            let event = ParsedEvent::new(raw, payload.as_deref(), dialect);
            self.transform
                .event(&mut self.activation, &event, &mut self.output);
        };
        if let Err(why) = framer.push(bytes, each) {
            self.stop();
            self.activation.skip(why.into());
        }
    }

    fn stop(&mut self) {
        if let Some(mut framer) = self.framer.take() {
            self.transform
                .finish(&mut self.activation, &mut self.output);
            self.output.send(&framer.rest());
        }
    }

    fn end(&mut self, last: Option<Result<Frame<Bytes>, Failure>>) {
        self.stop();
        self.output.end_with(last);
    }
}

impl<D: EventTransform> TransformedBody<D> {
    fn take_unread(&mut self) -> Result<(), CodecError> {
        let Some(decoder) = &mut self.decoder else {
            self.transforming.push(&std::mem::take(&mut self.unread));
            return Ok(());
        };
        let step = self.unread.split_to(self.unread.len().min(DECODE_STEP));
        decoder.push(
            &step,
            self.transforming.activation.context.limits().body.0,
            |decoded| self.transforming.push(decoded),
        )
    }

    /// Starts a wait, which the toxic's release cuts short. With a ping, it lasts only until the
    /// next one is due.
    fn pause(&mut self, until: Instant, ping: Option<&'static [u8]>) {
        let Transforming {
            activation, output, ..
        } = &mut self.transforming;
        let now = Instant::now();
        if until <= now || activation.is_released() {
            return activation.set_holding(false);
        }
        let wake = ping.map_or(until, |_| until.min(now + PING_EVERY));
        if let Some(ping) = ping.filter(|_| wake < until) {
            output.steps.push_front(Step::Pause {
                until,
                ping: Some(ping),
            });
            output.steps.push_front(Step::Send(ping.into()));
        }
        self.is_pinging = wake < until;
        activation.set_holding(true);
        let released = activation.released();
        self.waiting = Some(Box::pin(async move {
            drop(
                futures_util::future::select(Box::pin(sleep_until(wake)), Box::pin(released)).await,
            );
        }));
    }
}

impl<D: EventTransform> http_body::Body for TransformedBody<D> {
    type Data = Bytes;
    type Error = Failure;

    fn poll_frame(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Polled {
        let this = self.get_mut();
        loop {
            if let Some(waiting) = &mut this.waiting {
                ready!(waiting.as_mut().poll(cx));
                this.waiting = None;
                // A keep-alive is no progress.
                this.transforming.activation.set_holding(this.is_pinging);
            }
            match this.transforming.output.steps.pop_front() {
                Some(Step::Send(bytes)) if bytes.is_empty() => {}
                Some(Step::Send(bytes)) => return Poll::Ready(Some(Ok(Frame::data(bytes.into())))),
                Some(Step::Pause { until, ping }) => this.pause(until, ping),
                Some(Step::Rest(duration)) => this.pause(Instant::now() + duration, None),
                Some(Step::End(last)) => {
                    this.transforming.output.steps = [Step::End(None)].into();
                    return Poll::Ready(last);
                }
                None if this.unread.is_empty() => {
                    match ready!(Pin::new(&mut this.source).poll_frame(cx)) {
                        Some(Ok(frame)) if frame.is_data() => {
                            this.unread = frame.into_data().unwrap_or_default();
                        }
                        last => this.transforming.end(last),
                    }
                }
                None => {
                    // The client was promised plain bytes, so what cannot be decoded can only end
                    // as a cut stream.
                    if this.take_unread().is_err() {
                        let failure = Failure::new(
                            Side::Upstream,
                            "bad_encoding",
                            "the upstream's stream cannot be decompressed",
                        );
                        this.transforming.end(Some(Err(failure)));
                    }
                }
            }
        }
    }
}
