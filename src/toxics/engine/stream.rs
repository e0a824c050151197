//! Plays a stream to the client event by event, as a toxic directs: decoded, and with any pauses and cuts.

use std::collections::VecDeque;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use http_body::Frame;
use tokio::time::{Instant, sleep_until};

use super::activation::Activation;
use crate::codec::{CodecError, Decoder, Event, Framer, Framing};
use crate::net::body::{self, Polled, Response};
use crate::net::{Body, Cut, Failure, Side};
use crate::traffic::Skip;
use crate::units::MAX_DURATION;

/// A compressed stream is decoded in steps of this size, which bounds what one step can grow to.
const DECODE_STEP: usize = 8 * 1024;
const PING_EVERY: Duration = Duration::from_secs(1);

/// One hit's handling of a stream. It calls [`Activation::applied`] when it has changed something.
pub(crate) trait EventTransform: Send + Unpin + 'static {
    /// Adds `event` to the script, or something in its place.
    fn event(&mut self, activation: &mut Activation, event: Event<'_>, output: &mut OutputQueue);

    /// Adds whatever it has held back. No event follows.
    fn finish(&mut self, _hit: &mut Activation, _script: &mut OutputQueue) {}
}

/// What the client is to get next.
#[derive(Default)]
pub(crate) struct OutputQueue {
    steps: VecDeque<Step>,
    has_ended: bool,
}

enum Step {
    Send(Vec<u8>),
    Pause {
        until: Instant,
        ping: Option<&'static str>,
    },
    Rest(Duration),
    /// The trailers or failure that it ends with, if any.
    End(Option<Result<Frame<Bytes>, Failure>>),
}

impl OutputQueue {
    /// The bytes that leave together next.
    pub(crate) fn bytes(&mut self) -> &mut Vec<u8> {
        if !matches!(self.steps.back(), Some(Step::Send(_))) {
            self.steps.push_back(Step::Send(Vec::new()));
        }
        match self.steps.back_mut() {
            Some(Step::Send(bytes)) => bytes,
            _ => unreachable!("a step that sends was just made the last"),
        }
    }

    pub(crate) fn send(&mut self, bytes: &[u8]) {
        self.bytes().extend_from_slice(bytes);
    }

    pub(crate) fn wait_until(&mut self, until: Instant) {
        self.steps.push_back(Step::Pause { until, ping: None });
    }

    /// Unlike [`Self::wait_until`], it counts from when its turn comes.
    pub(crate) fn rest(&mut self, duration: Duration) {
        self.steps.push_back(Step::Rest(duration));
    }

    /// Sends nothing but `ping`, for `duration` or else until the toxic is released.
    pub(crate) fn stall(&mut self, duration: Option<Duration>, ping: Option<&'static str>) {
        self.steps.push_back(Step::Pause {
            until: Instant::now() + duration.unwrap_or(MAX_DURATION),
            ping,
        });
    }

    /// Ends the stream here: cleanly, or with a cut.
    pub(crate) fn end(&mut self, cut: Option<Cut>) {
        self.end_with(cut.map(|cut| Err(Failure::injected(cut))));
    }

    fn end_with(&mut self, last: Option<Result<Frame<Bytes>, Failure>>) {
        if !std::mem::replace(&mut self.has_ended, true) {
            self.steps.push_back(Step::End(last));
        }
    }
}

/// A reply that is no successful stream passes as it came, and counts a skip.
pub(crate) fn direct(
    mut activation: Activation,
    reply: Response,
    transform: impl EventTransform,
) -> Response {
    match Framing::of(body::media_type(reply.headers())) {
        _ if !reply.status().is_success() => activation.skip(Skip::NotSuccess),
        None => activation.skip(Skip::NotStream),
        Some(framing) => return play(activation, reply, framing, transform),
    }
    reply
}

pub(crate) fn play(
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
        framer: Some(Framer::new(framing, activation.context.limits.event.0)),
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
        let each = |event: Event<'_>| {
            if !self.output.has_ended {
                self.transform
                    .event(&mut self.activation, event, &mut self.output);
            }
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
            self.transforming.activation.context.limits.body.0,
            |decoded| self.transforming.push(decoded),
        )
    }

    /// Starts a wait, which the toxic's release cuts short. With a ping, it lasts only until the next one is due.
    fn pause(&mut self, until: Instant, ping: Option<&'static str>) {
        let (
            Transforming {
                activation, output, ..
            },
            now,
        ) = (&mut self.transforming, Instant::now());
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
            )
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
                            this.unread = frame.into_data().unwrap_or_default()
                        }
                        last => this.transforming.end(last),
                    }
                }
                None => {
                    // The client was promised plain bytes, so what cannot be decoded can only end as a cut stream.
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
