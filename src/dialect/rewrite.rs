//! Rewrites what a model says, whole or event by event, in any dialect.
//!
//! It follows each text through its fragments, lets an edit hold some back, sends that on in an
//! event of its own when the text ends, and makes every later copy of the text agree.

use super::event::ParsedEvent;
use super::scan::Signal;
use super::traits::ReplyDialect;
use super::view::{Channel, ContentDelta, Form, ReplyView};
use crate::codec::{Codec, RawEvent};
use crate::json::Edits;

/// Choices and tool calls of one reply past this many pass unedited.
const MAX_CHANNELS: usize = 256;

/// An edit of texts that come in fragments.
pub(crate) trait TextEdit {
    type State;

    /// Called at a text's first delta. `None` leaves the text alone.
    fn open(&mut self, delta: &ContentDelta<'_>) -> Option<Self::State>;

    /// Gives what may be sent in the fragment's place.
    fn push(&mut self, state: &mut Self::State, fragment: &str) -> String;

    /// The text is complete: gives all that is still to be sent.
    fn finish(&mut self, state: Self::State) -> String;

    /// The text broke off, or the edit was called off: gives what was held back, as it came.
    fn abandon(&mut self, state: Self::State) -> String;

    /// The provider has ended the text with an error: gives what is to be sent ahead of that.
    fn interrupt(&mut self, state: Self::State) -> String {
        self.abandon(state)
    }
}

/// Takes each event that a [`Rewriter`] lets go of.
pub(crate) type EventSink<'s> = &'s mut dyn FnMut(Rewritten<'_>);

/// An event on its way out of a [`Rewriter`].
pub(crate) struct Rewritten<'a> {
    /// The event that came, or for an added event, the earlier one that it is modelled on.
    pub(crate) event: RawEvent<'a>,
    /// `None` if the event leaves as it came.
    pub(crate) new_payload: Option<&'a str>,
}

impl Rewritten<'_> {
    pub(crate) fn write(&self, out: &mut Vec<u8>) {
        match self.new_payload {
            Some(payload) => self.event.write_with(payload, out),
            None => out.extend_from_slice(self.event.bytes),
        }
    }
}

/// Applies a [`TextEdit`] to one reply. `S` is the edit's state for one text.
pub(crate) struct Rewriter<S> {
    dialect: &'static dyn ReplyDialect,
    /// A text is remembered up to this length, for its copies. A format that repeats it has it in
    /// one event anyway.
    max_text_len: usize,
    texts: Vec<Text<S>>,
}

/// The words of one choice, or the arguments of one tool call.
struct Text<S> {
    channel: Channel,
    /// `None` once the text has ended, or if it is left alone.
    state: Option<S>,
    /// All that was sent of the text. `None` if it is left alone, or has grown too long.
    sent: Option<String>,
    /// The first event that had content. An event for held-back text is modelled on it.
    template: Option<(Vec<u8>, &'static dyn Codec)>,
}

impl<S> Rewriter<S> {
    pub(crate) fn new(dialect: &'static dyn ReplyDialect, max_text_len: usize) -> Self {
        Self {
            dialect,
            max_text_len,
            texts: Vec::new(),
        }
    }

    /// Adds the changes to a whole reply to `edits`.
    pub(crate) fn whole<'a>(
        &mut self,
        edit: &mut impl TextEdit<State = S>,
        view: &ReplyView<'a>,
        edits: &mut Edits<'a>,
    ) {
        let payload = Payload {
            view,
            event: None,
            is_last: true,
        };
        self.edit_deltas(edit, &payload, edits, &mut |_| {});
    }

    /// Gives `sink` the event, after any that must go ahead of it. `edits` has the caller's own
    /// changes to its payload.
    pub(crate) fn event<'a>(
        &mut self,
        edit: &mut impl TextEdit<State = S>,
        event: &ParsedEvent<'a>,
        mut edits: Edits<'a>,
        sink: EventSink<'_>,
    ) {
        let signal = event.signal();
        if signal == Signal::Error {
            self.close(|state| edit.interrupt(state), |_| true, sink);
        }
        let payload = Payload {
            view: event.view(),
            event: Some(event.raw),
            is_last: signal == Signal::Terminal,
        };
        self.edit_deltas(edit, &payload, &mut edits, sink);
        self.close(
            |state| edit.finish(state),
            |channel| payload.ends(channel),
            sink,
        );

        let new_payload = edits.apply_if_any();
        sink(Rewritten {
            event: event.raw,
            new_payload: new_payload.as_deref(),
        });
    }

    /// Gives `sink` what is held back, as it came.
    pub(crate) fn abandon(&mut self, edit: &mut impl TextEdit<State = S>, sink: EventSink<'_>) {
        self.close(|state| edit.abandon(state), |_| true, sink);
    }

    fn edit_deltas<'a>(
        &mut self,
        edit: &mut impl TextEdit<State = S>,
        payload: &Payload<'_, 'a>,
        edits: &mut Edits<'a>,
        sink: EventSink<'_>,
    ) {
        let deltas = &payload.view.deltas;
        for (position, delta) in deltas.iter().enumerate() {
            let Some(index) = self.text_of(edit, delta) else {
                continue;
            };
            let original = delta.text();
            let edited = if delta.form == Form::Copy && self.texts[index].template.is_some() {
                // The text has been streamed, so this copy has to say what was sent.
                self.close(
                    |state| edit.finish(state),
                    |channel| channel == delta.channel,
                    sink,
                );
                self.texts[index].sent.clone()
            } else {
                let continues = deltas
                    .get(position + 1)
                    .is_some_and(|next| next.channel == delta.channel);
                let is_last = matches!(delta.form, Form::Value | Form::Copy)
                    || (payload.ends(delta.channel) && !continues);
                self.texts[index].push(edit, &original, payload.event, is_last, self.max_text_len)
            };
            if let Some(edited) = edited
                && edited != original
            {
                delta.set(edits, &edited);
            }
        }
    }

    /// The position of the text that `delta` belongs to, which is opened if it is new.
    fn text_of(
        &mut self,
        edit: &mut impl TextEdit<State = S>,
        delta: &ContentDelta<'_>,
    ) -> Option<usize> {
        let known = self
            .texts
            .iter()
            .position(|text| text.channel == delta.channel);
        if known.is_some() || delta.needs_opening || self.texts.len() == MAX_CHANNELS {
            return known;
        }
        let state = edit.open(delta);
        self.texts.push(Text {
            channel: delta.channel,
            sent: state.as_ref().map(|_| String::new()),
            state,
            template: None,
        });
        Some(self.texts.len() - 1)
    }

    /// Ends the texts that `ends` picks, and sends what `rest_of` gives for each in an event of its
    /// own.
    fn close(
        &mut self,
        mut rest_of: impl FnMut(S) -> String,
        ends: impl Fn(Channel) -> bool,
        sink: EventSink<'_>,
    ) {
        // A text that has had no content yet has nothing to give, and may still come whole in a
        // copy.
        let ended = self
            .texts
            .iter_mut()
            .filter(|text| text.template.is_some() && ends(text.channel));
        for text in ended {
            let rest = text.state.take().map(&mut rest_of).unwrap_or_default();
            text.note(&rest, self.max_text_len);
            let Some((bytes, codec)) = text.template.as_ref().filter(|_| !rest.is_empty()) else {
                continue;
            };
            let event = RawEvent {
                bytes,
                codec: *codec,
            };
            if let Some(earlier) = event.payload()
                && let Some(payload) = self.dialect.extra_event(&earlier, text.channel, &rest)
            {
                sink(Rewritten {
                    event,
                    new_payload: Some(&payload),
                });
            }
        }
    }
}

/// A whole reply, or the payload of one event.
struct Payload<'v, 'a> {
    view: &'v ReplyView<'a>,
    event: Option<RawEvent<'a>>,
    /// Nothing follows it, so every text ends here.
    is_last: bool,
}

impl Payload<'_, '_> {
    fn ends(&self, channel: Channel) -> bool {
        self.is_last || self.view.ends(channel)
    }
}

impl<S> Text<S> {
    /// Gives what is to be sent in place of `fragment`, or `None` if the text is left alone.
    fn push(
        &mut self,
        edit: &mut impl TextEdit<State = S>,
        fragment: &str,
        event: Option<RawEvent<'_>>,
        is_last: bool,
        max_len: usize,
    ) -> Option<String> {
        let mut edited = edit.push(self.state.as_mut()?, fragment);
        if self.template.is_none() && !fragment.is_empty() {
            self.template = event.map(|event| (event.bytes.to_vec(), event.codec));
        }
        if is_last {
            edited += &edit.finish(self.state.take()?);
        }
        self.note(&edited, max_len);
        Some(edited)
    }

    fn note(&mut self, sent: &str, max_len: usize) {
        self.sent
            .take_if(|before| before.len() + sent.len() > max_len);
        if let Some(before) = &mut self.sent {
            before.push_str(sent);
        }
    }
}
