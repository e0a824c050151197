//! Judges a successful reply by its bytes as they pass, since most failures of a model's API come under a 200.

use http::StatusCode;
use http::response::Parts;
use tokio::time::Instant;

use crate::dialect::encoding::Decoder;
use crate::dialect::framing::{Event, Framer, Framing};
use crate::dialect::json::Node;
use crate::dialect::skim::Skim;
use crate::dialect::{Dialect, ModelDialect, REPLY_KEYS, Signal, Unreadable};
use crate::net::body;
use crate::traffic::Limits;

pub(super) struct Inspection {
    decoder: Option<Decoder>,
    /// What one chunk may decode to.
    most_decoded: usize,
    reading: Reading,
    /// The start of the decoded body, and how much of it is wanted.
    pub(super) sample: Vec<u8>,
    sample_size: usize,
    pub(super) first_token: Option<Instant>,
    /// Whether a stream has said that it is complete, after which a client is free to leave.
    pub(super) terminated: bool,
    flaw: Option<&'static str>,
}

enum Reading {
    /// Nothing is known about such a body, so nothing is held against it.
    Unjudged,
    Whole {
        dialect: &'static dyn Dialect,
        skim: Skim,
        labelled_json: bool,
    },
    Stream {
        model: &'static dyn ModelDialect,
        framer: Framer,
    },
}

impl Inspection {
    pub(super) fn new(reply: &Parts, dialect: &'static dyn Dialect, limits: &Limits, sample_size: usize) -> Self {
        let media_type = body::media_type(&reply.headers);
        let labelled_json = body::is_json(media_type);
        let reading = match (Framing::of(media_type), dialect.model()) {
            _ if !reply.status.is_success() || reply.status == StatusCode::PARTIAL_CONTENT => Reading::Unjudged,
            (Some(framing), Some(model)) => Reading::Stream { model, framer: Framer::new(framing, limits.event.0) },
            (None, model) if model.is_some() || labelled_json => {
                Reading::Whole { dialect, skim: Skim::new(REPLY_KEYS), labelled_json }
            }
            _ => Reading::Unjudged,
        };
        let mut inspection = Self {
            decoder: None,
            most_decoded: limits.body.0,
            reading,
            sample: Vec::new(),
            sample_size,
            first_token: None,
            terminated: false,
            flaw: None,
        };
        if inspection.is_looking() {
            match Decoder::for_headers(&reply.headers) {
                Ok(decoder) => inspection.decoder = decoder,
                Err(_) => inspection.stop(),
            }
        }
        inspection
    }

    pub(super) fn push(&mut self, bytes: &[u8]) {
        if !self.is_looking() {
            return;
        }
        let Some(mut decoder) = self.decoder.take() else { return self.read(bytes) };
        match decoder.push(bytes, self.most_decoded, |decoded| self.read(decoded)) {
            Ok(()) => self.decoder = Some(decoder),
            Err(why) => {
                let judged = !matches!(self.reading, Reading::Unjudged) && !self.terminated;
                self.flaw = self
                    .flaw
                    .or((why == Unreadable::BadEncoding && judged).then_some("the body cannot be decompressed"));
                self.stop();
            }
        }
    }

    /// What is wrong with the body. Only a `complete` one can be faulted for what it lacks.
    pub(super) fn flaw(&mut self, complete: bool) -> Option<&'static str> {
        if self.flaw.is_some() || !complete {
            return self.flaw;
        }
        if matches!(self.reading, Reading::Stream { .. }) {
            // Some servers end on the terminal event's line, without the blank line after it.
            self.sample_size = 0;
            self.read(b"\n\n");
        }
        match &self.reading {
            Reading::Unjudged => None,
            Reading::Whole { dialect, skim, labelled_json } => dialect.flaw(skim, *labelled_json),
            Reading::Stream { .. } => (!self.terminated).then_some("the stream ended with no terminal event"),
        }
    }

    fn is_looking(&self) -> bool {
        !matches!(self.reading, Reading::Unjudged) || self.sample.len() < self.sample_size
    }

    fn stop(&mut self) {
        (self.reading, self.sample_size) = (Reading::Unjudged, 0);
    }

    fn read(&mut self, bytes: &[u8]) {
        let room = self.sample_size.saturating_sub(self.sample.len());
        self.sample.extend_from_slice(&bytes[..room.min(bytes.len())]);
        match &mut self.reading {
            Reading::Unjudged => {}
            Reading::Whole { skim, .. } => skim.push(bytes),
            Reading::Stream { model, framer } => {
                let each = |event: Event<'_>| {
                    let Some(data) = event.data().filter(|_| !self.terminated) else { return };
                    match model.signal(&data) {
                        Signal::Terminal => self.terminated = true,
                        Signal::Error => self.flaw = self.flaw.or(Some("the stream reported an error")),
                        Signal::Damaged => self.flaw = self.flaw.or(Some("an event is not valid JSON")),
                        Signal::Other if self.first_token.is_some() => {}
                        Signal::Other => {
                            self.first_token =
                                Node::parse(&data).is_ok_and(|root| model.said(root).has_content()).then(Instant::now);
                        }
                    }
                };
                if framer.push(bytes, each).is_err() {
                    self.reading = Reading::Unjudged;
                }
            }
        }
    }
}
