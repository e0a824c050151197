//! Joins the deltas of a reply into its text and its tool calls.

use super::reply::{Channel, ContentDelta, Form};

/// The choices and tool calls of a reply past this many are not read.
const MAX_CHANNELS: usize = 256;

#[derive(Default)]
pub(crate) struct Gathered(Vec<Part>);

/// The words of one choice, or one tool call.
pub(crate) struct Part {
    channel: Channel,
    pub(crate) id: String,
    pub(crate) name: String,
    /// The words, or the call's arguments.
    pub(crate) text: String,
    pub(crate) is_free_text: bool,
}

impl Gathered {
    pub(crate) fn add(&mut self, delta: &ContentDelta<'_>) {
        let known = self.0.iter().position(|part| part.channel == delta.channel);
        let index = known.unwrap_or(self.0.len());
        if known.is_none() && !delta.needs_opening && index < MAX_CHANNELS {
            self.0.push(Part::new(delta.channel));
        }
        let Some(part) = self.0.get_mut(index) else {
            return;
        };
        if let Some(name) = delta.tool.as_deref().filter(|name| !name.is_empty()) {
            name.clone_into(&mut part.name);
        }
        part.is_free_text |= delta.is_free_text;
        if let Some(id) = delta.id {
            part.id = id.as_text().into_owned();
        }
        if matches!(delta.form, Form::Copy | Form::Value) {
            part.text.clear();
        }
        part.text += &delta.text();
    }

    /// In the order in which they began.
    pub(crate) fn into_parts(self) -> Vec<Part> {
        self.0
    }
}

impl Part {
    fn new(channel: Channel) -> Self {
        Self {
            channel,
            id: String::new(),
            name: String::new(),
            text: String::new(),
            is_free_text: false,
        }
    }

    pub(crate) fn is_call(&self) -> bool {
        self.channel.call.is_some()
    }
}
