//! Looks for flaws in a successful reply as its bytes pass, since most failures of a model's API
//! come under a 200. This is about the reply. The agent's conduct is for the judge.

use http::StatusCode;
use http::response::Parts;
use tokio::time::Instant;

use crate::codec::{CodecError, Decoder, Framer, Framing, RawEvent};
use crate::dialect::view::BYTES_PER_TOKEN;
use crate::dialect::{Dialect, Operation, REPLY_KEYS, ReplyDialect, Shape, Signal, Tokens, Usage};
use crate::json::{JsonScanner, Node};
use crate::net::body;
use crate::traffic::{Capture, RequestContext};

pub(super) struct Inspection {
    dialect: &'static dyn Dialect,
    decoder: Option<Decoder>,
    /// What one chunk may decode to.
    max_decoded: usize,
    reading: Reading,
    /// `None` if the reply is not labelled as a stream.
    pub(super) framing: Option<Framing>,
    /// The body cannot be decoded from here on.
    is_stopped: bool,
    /// The start of the decoded body.
    capture: Capture,
    pub(super) first_token: Option<Instant>,
    terminated: bool,
    /// Whether the stream is sound if it ends here with no terminal event.
    may_end: bool,
    flaw: Option<&'static str>,
    /// The flaw of an event that was still unfinished at the end.
    last_flaw: Option<&'static str>,
    usage: Usage,
    /// A stream's events, or a whole body's bytes.
    extent: u64,
}

enum Reading {
    /// Nothing is known about such a body, so nothing is held against it.
    Opaque,
    Whole {
        scanner: JsonScanner,
        labelled_json: bool,
    },
    Stream {
        model: &'static dyn ReplyDialect,
        framer: Framer,
    },
}

impl Reading {
    fn of(
        reply: &Parts,
        media_type: &str,
        context: &RequestContext,
        shape: Option<&Shape>,
    ) -> Self {
        let awaits_answer = shape.is_some_and(Shape::awaits_answer);
        let is_mcp = shape.is_some_and(|shape| shape.operation == Operation::Mcp);
        // Only an MCP request has an answer to check. A notification does not.
        if is_mcp && !awaits_answer {
            return Self::Opaque;
        }
        // On MCP's older transport, the answer comes on the stream that the client listens to.
        if reply.status == StatusCode::ACCEPTED && shape.is_some_and(|shape| shape.rpc.is_some()) {
            return Self::Opaque;
        }
        if !reply.status.is_success() || reply.status == StatusCode::PARTIAL_CONTENT {
            return Self::Opaque;
        }

        let labelled_json = body::is_json(media_type);
        let model = context.dialect().replies().filter(|_| awaits_answer);
        match (Framing::of(media_type), model) {
            (Some(framing), Some(model)) if framing == model.framing() => Self::Stream {
                model,
                framer: Framer::new(framing.codec(), context.limits().event.0),
            },
            (None, _) if awaits_answer || labelled_json => Self::Whole {
                scanner: if context.dialect().may_answer_with_list() {
                    JsonScanner::merging_items(REPLY_KEYS)
                } else {
                    JsonScanner::new(REPLY_KEYS)
                },
                labelled_json,
            },
            _ => Self::Opaque,
        }
    }

    /// An SDK reads the form that it asked for, whatever it is sent, so the other form is a flaw.
    fn wrong_form(&self, dialect: &dyn Dialect, shape: &Shape) -> Option<&'static str> {
        // In NDJSON, one line is both forms.
        if !shape.awaits_answer() || dialect.model()?.framing() == Framing::Lines {
            return None;
        }
        match self {
            Self::Whole { .. } if shape.streaming => {
                Some("a stream was asked for, but the reply is none")
            }
            Self::Stream { .. } if !shape.streaming => {
                Some("no stream was asked for, but the reply is one")
            }
            _ => None,
        }
    }
}

impl Inspection {
    pub(super) fn new(reply: &Parts, context: &RequestContext, capture: Capture) -> Self {
        let dialect = context.dialect();
        let classification = context.classification();
        let shape = classification.shape.as_ref();
        let media_type = body::media_type(&reply.headers);
        let reading = Reading::of(reply, media_type, context, shape);
        let flaw = shape.and_then(|shape| reading.wrong_form(dialect, shape));
        let mut inspection = Self {
            dialect,
            decoder: None,
            max_decoded: context.limits().body.0,
            reading,
            framing: Framing::of(media_type),
            is_stopped: false,
            capture,
            first_token: None,
            terminated: false,
            may_end: false,
            flaw,
            last_flaw: None,
            usage: Usage::default(),
            extent: 0,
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
        let Some(mut decoder) = self.decoder.take() else {
            return self.read(bytes);
        };
        match decoder.push(bytes, self.max_decoded, |decoded| self.read(decoded)) {
            Ok(()) => self.decoder = Some(decoder),
            Err(why) => {
                let is_checked = !matches!(self.reading, Reading::Opaque) && !self.terminated;
                if why == CodecError::BadEncoding && is_checked {
                    self.flaw.get_or_insert("the body cannot be decompressed");
                }
                self.stop();
            }
        }
    }

    /// Whether a stream has said that it is complete, after which a client is free to leave. It is asked
    /// once, at the end. The terminal event need not have the blank line after it, which some
    /// servers do not send, and which a client that reads by lines does not wait for.
    pub(super) fn has_terminated(&mut self) -> bool {
        if let Reading::Stream { model, .. } = self.reading
            && !self.terminated
        {
            // Half of an event is a flaw only if the body ended there, and not if the client left.
            let flaw = self.flaw;
            self.scan(model.framing().codec().terminator());
            self.last_flaw = std::mem::replace(&mut self.flaw, flaw);
        }
        self.terminated
    }

    /// What is wrong with the body. Only a `complete` one can be faulted for what it lacks.
    pub(super) fn flaw(&mut self, complete: bool) -> Option<&'static str> {
        if self.flaw.is_some() || !complete {
            return self.flaw;
        }
        if let Some(flaw) = self.last_flaw {
            return Some(flaw);
        }
        match &self.reading {
            Reading::Opaque => None,
            Reading::Whole {
                scanner,
                labelled_json,
            } => self.dialect.flaw(scanner, *labelled_json),
            Reading::Stream { .. } => (!self.terminated && !self.may_end)
                .then_some("the stream ended with no terminal event"),
        }
    }

    /// What the provider reported. Failing that, an estimate: an event is about a token, and so are
    /// four bytes.
    pub(super) fn tokens(&self, request_bytes: u64) -> Option<Tokens> {
        let per_token = BYTES_PER_TOKEN as u64;
        let (usage, output) = match &self.reading {
            Reading::Opaque => return None,
            Reading::Whole { scanner, .. } => {
                (self.dialect.usage(scanner), self.extent.div_ceil(per_token))
            }
            Reading::Stream { .. } => (self.usage, self.extent),
        };
        let estimated = usage.input.is_none() || usage.output.is_none();
        Some(Tokens {
            input: usage.input.unwrap_or(request_bytes.div_ceil(per_token)),
            cached_input: usage.cached.unwrap_or(0),
            output: usage.output.unwrap_or(output),
            estimated,
        })
    }

    pub(super) fn into_capture(self) -> Capture {
        self.capture
    }

    fn is_looking(&self) -> bool {
        !matches!(self.reading, Reading::Opaque) || (self.capture.wants_more() && !self.is_stopped)
    }

    fn stop(&mut self) {
        self.reading = Reading::Opaque;
        self.is_stopped = true;
    }

    fn read(&mut self, bytes: &[u8]) {
        self.capture.push(bytes);
        self.scan(bytes);
    }

    fn scan(&mut self, bytes: &[u8]) {
        match &mut self.reading {
            Reading::Opaque => {}
            Reading::Whole { scanner, .. } => {
                self.extent += bytes.len() as u64;
                scanner.push(bytes);
            }
            Reading::Stream { model, framer } => {
                let each = |event: RawEvent<'_>| {
                    self.may_end |= model.is_resumable() && event.id().is_some();
                    let Some(data) = event.payload() else { return };
                    if let Some(holder) = model.usage_holder(&data) {
                        self.usage = self
                            .usage
                            .updated(self.dialect.usage(&JsonScanner::of(holder, REPLY_KEYS)));
                    }
                    if self.terminated {
                        return;
                    }
                    self.extent += 1;
                    self.may_end = self.may_end || model.may_end_after(&data);
                    if self.first_token.is_none()
                        && self.dialect.model().is_some()
                        && Node::parse(&data).is_ok_and(|root| model.view(root).has_content())
                    {
                        self.first_token = Some(Instant::now());
                    }
                    let flaw = match model.signal(&data) {
                        Signal::Terminal => {
                            self.terminated = true;
                            let is_bare = self.extent == 1 && Node::parse(&data).is_err();
                            is_bare.then_some("the stream has nothing but its end")
                        }
                        Signal::Error => Some("the stream reported an error"),
                        Signal::Damaged => Some("an event is not valid JSON"),
                        Signal::Other => None,
                    };
                    self.flaw = self.flaw.or(flaw);
                };
                if let Err(why) = framer.push(bytes, each) {
                    if why == CodecError::BadFrame {
                        self.flaw.get_or_insert("a frame of the stream is damaged");
                    }
                    self.reading = Reading::Opaque;
                }
            }
        }
    }
}
