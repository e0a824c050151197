//! Rewrites what a model says, whole or event by event, in any dialect.
//!
//! It follows each text through its fragments, lets an edit hold some back, sends that on in an event
//! of its own when the text ends, and makes every later copy of the text agree.

use super::scan::Signal;
use super::traits::ReplyDialect;
use super::view::{Channel, ContentDelta, Form, ReplyView};
use crate::codec::{Event, Framing};
use crate::json::{Edits, Node};

/// Choices and tool calls of one reply past this many pass unedited.
const MAX_CHANNELS: usize = 256;

/// An edit of texts that come in fragments.
pub(crate) trait TextEdit {
    type State;

    /// Called at a text's first piece. `None` leaves the text alone.
    fn open(&mut self, delta: &ContentDelta<'_>) -> Option<Self::State>;

    /// Gives what may be sent in the fragment's place.
    fn push(&mut self, state: &mut Self::State, fragment: &str) -> String;

    /// The text is complete: gives all that is still to be sent.
    fn finish(&mut self, state: Self::State) -> String;

    /// The text broke off, or the edit was called off: gives what was held back, as it came.
    fn abandon(&mut self, state: Self::State) -> String;
}

pub(crate) struct Rewriter<S> {
    dialect: &'static dyn ReplyDialect,
    /// A text is remembered up to this length, for its copies. A format that repeats it has it in one event anyway.
    max_text_len: usize,
    texts: Vec<Text<S>>,
}

struct Text<S> {
    channel: Channel,
    /// `None` once it has ended, or if it is left alone.
    state: Option<S>,
    /// All that was sent of it. `None` if it is left alone, or has grown too long.
    sent: Option<String>,
    /// Its first event with content, on which an event for held-back text is modelled.
    model: Option<(Vec<u8>, Framing)>,
}

impl<S> Rewriter<S> {
    pub(crate) fn new(dialect: &'static dyn ReplyDialect, max_text_len: usize) -> Self {
        Self {
            dialect,
            max_text_len,
            texts: Vec::new(),
        }
    }

    /// `None` if nothing changed.
    pub(crate) fn whole(
        &mut self,
        edit: &mut impl TextEdit<State = S>,
        body: &[u8],
        root: Node<'_>,
    ) -> Option<String> {
        let mut view = self.dialect.view(root);
        view.finished = view
            .deltas
            .iter()
            .map(|delta| delta.channel.choice)
            .collect();
        self.edit_deltas(edit, &view, body, None, &mut Vec::new())
    }

    /// Writes the event to `out`, after any that must go ahead of it.
    pub(crate) fn event(
        &mut self,
        edit: &mut impl TextEdit<State = S>,
        event: Event<'_>,
        out: &mut Vec<u8>,
    ) {
        let Some(data) = event.data() else {
            return out.extend_from_slice(event.raw);
        };
        let mut view = Node::parse(&data)
            .map(|root| self.dialect.view(root))
            .unwrap_or_default();
        let signal = self.dialect.signal(&data);
        if signal == Signal::Error {
            self.abandon(edit, out);
        }
        let ends_stream = signal == Signal::Terminal;
        if ends_stream {
            view.finished
                .extend(view.deltas.iter().map(|delta| delta.channel.choice));
        }
        let edited = self.edit_deltas(edit, &view, &data, Some(event), out);
        let ends = |open: Channel| ends_stream || view.ends(open);
        self.close(|state| edit.finish(state), ends, out);
        match edited {
            Some(data) => event.write_with(&data, out),
            None => out.extend_from_slice(event.raw),
        }
    }

    /// Writes what is held back, as it came.
    pub(crate) fn abandon(&mut self, edit: &mut impl TextEdit<State = S>, out: &mut Vec<u8>) {
        self.close(|state| edit.abandon(state), |_| true, out);
    }

    fn edit_deltas(
        &mut self,
        edit: &mut impl TextEdit<State = S>,
        view: &ReplyView<'_>,
        source: &[u8],
        event: Option<Event<'_>>,
        out: &mut Vec<u8>,
    ) -> Option<String> {
        let mut edits = Edits::new(source);
        for (position, delta) in view.deltas.iter().enumerate() {
            let Some(index) = self.text_of(edit, delta) else {
                continue;
            };
            let original = delta.text();
            let edited = if delta.form == Form::Copy && self.texts[index].model.is_some() {
                self.close(
                    |state| edit.finish(state),
                    |open| open == delta.channel,
                    out,
                );
                self.texts[index].sent.clone()
            } else {
                let continues = view
                    .deltas
                    .get(position + 1)
                    .is_some_and(|next| next.channel == delta.channel);
                let is_last = matches!(delta.form, Form::Value | Form::Copy)
                    || (view.ends(delta.channel) && !continues);
                self.texts[index].push(edit, delta, event, is_last, self.max_text_len)
            };
            edited
                .filter(|edited| *edited != original)
                .inspect(|edited| delta.set(&mut edits, edited));
        }
        (!edits.is_empty()).then(|| edits.apply())
    }

    fn text_of(
        &mut self,
        edit: &mut impl TextEdit<State = S>,
        delta: &ContentDelta<'_>,
    ) -> Option<usize> {
        self.texts
            .iter()
            .position(|text| text.channel == delta.channel)
            .or_else(|| {
                (self.texts.len() < MAX_CHANNELS).then(|| {
                    let state = edit.open(delta);
                    self.texts.push(Text {
                        channel: delta.channel,
                        sent: state.as_ref().map(|_| String::new()),
                        state,
                        model: None,
                    });
                    self.texts.len() - 1
                })
            })
    }

    fn close(
        &mut self,
        mut rest_of: impl FnMut(S) -> String,
        ends: impl Fn(Channel) -> bool,
        out: &mut Vec<u8>,
    ) {
        // A text that has had no content yet has nothing to give, and may still come whole in a copy.
        for text in self
            .texts
            .iter_mut()
            .filter(|text| text.model.is_some() && ends(text.channel))
        {
            let rest = text.state.take().map(&mut rest_of).unwrap_or_default();
            text.note(&rest, self.max_text_len);
            let Some((raw, framing)) = text.model.as_ref().filter(|_| !rest.is_empty()) else {
                continue;
            };
            let earlier = Event {
                raw,
                framing: *framing,
            };
            if let Some(data) = earlier
                .data()
                .and_then(|data| self.dialect.extra_event(&data, text.channel, &rest))
            {
                earlier.write_with(&data, out);
            }
        }
    }
}

impl<S> Text<S> {
    fn push(
        &mut self,
        edit: &mut impl TextEdit<State = S>,
        delta: &ContentDelta<'_>,
        event: Option<Event<'_>>,
        is_last: bool,
        max_len: usize,
    ) -> Option<String> {
        let original = delta.text();
        let mut edited = edit.push(self.state.as_mut()?, &original);
        if self.model.is_none() && !original.is_empty() {
            self.model = event.map(|event| (event.raw.to_vec(), event.framing));
        }
        if is_last {
            edited += &edit.finish(self.state.take()?);
        }
        self.note(&edited, max_len);
        Some(edited)
    }

    fn note(&mut self, sent: &str, max_len: usize) {
        self.sent = self
            .sent
            .take()
            .filter(|before| before.len() + sent.len() <= max_len)
            .map(|before| before + sent);
    }
}
