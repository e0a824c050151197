//! What a whole reply, or one event of a stream, says.

use std::borrow::Cow;

use crate::json::{Edits, Kind, Node};

#[derive(Default)]
pub(crate) struct ReplyView<'a> {
    pub(crate) deltas: Vec<ContentDelta<'a>>,
    /// The choices that end here.
    pub(crate) finished: Vec<u64>,
    /// Whether it says why the reply ended, in a format that does so ahead of its terminal event.
    pub(crate) concludes: bool,
    /// Whether it is a whole answer, even if none of it is words.
    pub(crate) answers: bool,
    /// Whether it adds to a thinking block, whose content is never shown.
    pub(crate) thinks: bool,
    /// The signatures of its thinking blocks, where the provider binds those to the history.
    pub(crate) signatures: Vec<Node<'a>>,
    /// The field without which a client has no answer.
    pub(crate) essential: Option<Node<'a>>,
}

/// Text or tool arguments: all of it in a whole reply, and often only the next fragment in an
/// event.
pub(crate) struct ContentDelta<'a> {
    pub(crate) channel: Channel,
    pub(crate) form: Form,
    /// The tool's name, on the first delta of a call.
    pub(crate) tool: Option<Cow<'a, str>>,
    /// The strings that hold that name and the call's id, where the delta has them.
    pub(crate) name: Option<Node<'a>>,
    pub(crate) id: Option<Node<'a>>,
    /// Whether a call's input is any text, such as a patch, and no JSON object.
    pub(crate) is_free_text: bool,
    /// Whether it counts only after its call's opening. The calls that the provider runs itself have
    /// fragments of the same form, and their openings are never shown.
    pub(crate) needs_opening: bool,
    node: Node<'a>,
    /// The same content a second time, as a string or as the JSON that the text spells.
    twin: Option<Node<'a>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Form {
    /// A string that follows on from the channel's earlier deltas.
    Fragment,
    /// Whole arguments, as a JSON object.
    Value,
    /// A string or an object that repeats all of the channel's earlier deltas.
    Copy,
    /// The start of a call, with no arguments yet.
    Opening,
}

/// Deltas with the same channel join into one text.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Channel {
    pub(crate) choice: u64,
    /// Which tool call's arguments; `None` for the text.
    pub(crate) call: Option<u64>,
    /// A hash of its item's id, and whether that is all that tells it apart, because the server
    /// sent no number.
    item: (u64, bool),
}

/// Numbers are trusted first, since some gateways give an item a new id in every event.
impl PartialEq for Channel {
    fn eq(&self, other: &Self) -> bool {
        let is_by_id = self.item.1 || other.item.1;
        self.call == other.call
            && if is_by_id {
                self.item.0 == other.item.0
            } else {
                self.choice == other.choice
            }
    }
}

impl ReplyView<'_> {
    /// Whether it brings any words or arguments that are new.
    pub(crate) fn has_content(&self) -> bool {
        self.answers || self.deltas.iter().any(ContentDelta::is_content)
    }

    /// Whether nothing follows on `channel`. A choice's text comes before its calls, so the start
    /// of one ends it.
    pub(crate) fn ends(&self, channel: Channel) -> bool {
        let is_call = |delta: &ContentDelta<'_>| {
            delta.channel.choice == channel.choice && delta.channel.call.is_some()
        };
        self.finished.contains(&channel.choice)
            || (channel.call.is_none() && self.deltas.iter().any(is_call))
    }
}

impl<'a> ContentDelta<'a> {
    /// `None` for a node that can hold neither text nor arguments.
    pub(in crate::dialect) fn of(
        channel: Channel,
        node: Node<'a>,
        tool: Option<Cow<'a, str>>,
    ) -> Option<Self> {
        let form = match node.kind() {
            Kind::String => Form::Fragment,
            Kind::Object if channel.call.is_some() => Form::Value,
            _ => return None,
        };
        Some(Self {
            channel,
            form,
            tool,
            name: None,
            id: None,
            is_free_text: false,
            needs_opening: false,
            node,
            twin: None,
        })
    }

    pub(in crate::dialect) fn of_call(
        channel: Channel,
        id: Option<Node<'a>>,
        name: Option<Node<'a>>,
        arguments: Option<Node<'a>>,
    ) -> Option<Self> {
        let tool = name.and_then(Node::text);
        let delta = match arguments {
            Some(arguments) => Self::of(channel, arguments, tool)?,
            None => Self {
                form: Form::Opening,
                ..Self::of(channel, name?, tool)?
            },
        };
        // Some servers repeat both, empty, on every fragment.
        let is_given = |node: &Node<'_>| node.text().is_some_and(|text| !text.is_empty());
        Some(Self {
            name: name.filter(is_given),
            id: id.filter(is_given),
            ..delta
        })
    }

    /// A fragment of arguments whose event does not say whose call it belongs to.
    pub(in crate::dialect) fn of_arguments(channel: Channel, node: Node<'a>) -> Option<Self> {
        Some(Self {
            needs_opening: true,
            ..Self::of(channel, node, None)?
        })
    }

    pub(in crate::dialect) fn into_free_text(self) -> Self {
        Self {
            is_free_text: true,
            ..self
        }
    }

    pub(in crate::dialect) fn with_twin(self, twin: Option<Node<'a>>) -> Self {
        Self { twin, ..self }
    }

    pub(in crate::dialect) fn has_twin(&self) -> bool {
        self.twin.is_some()
    }

    pub(crate) fn is_content(&self) -> bool {
        self.form == Form::Value || (self.form == Form::Fragment && self.node.raw() != "\"\"")
    }

    pub(crate) fn text(&self) -> Cow<'a, str> {
        if self.form == Form::Opening {
            Cow::Borrowed("")
        } else {
            self.node.as_text()
        }
    }

    /// An object takes only valid JSON, and an opening nothing.
    pub(crate) fn set(&self, edits: &mut Edits<'a>, text: &str) {
        match self.form {
            Form::Opening => {}
            _ if self.node.kind() == Kind::String => edits.set_text(self.node, text),
            _ if Node::parse(text.as_bytes()).is_ok() => edits.replace(self.node, text),
            _ => {}
        }
        match self.twin {
            Some(twin) if twin.kind() == Kind::String => edits.set_text(twin, text),
            // Without the text's line ends, which would spread an event over several lines.
            Some(twin) => {
                let parsed = Node::parse(text.as_bytes())
                    .into_iter()
                    .filter(|node| node.kind() == twin.kind());
                for node in parsed {
                    edits.replace(twin, node.raw().replace(['\r', '\n'], ""));
                }
            }
            None => {}
        }
    }
}

impl Channel {
    pub(in crate::dialect) fn text(choice: u64) -> Self {
        Self {
            choice,
            call: None,
            item: (0, false),
        }
    }

    pub(in crate::dialect) fn call(choice: u64, call: u64) -> Self {
        Self {
            call: Some(call),
            ..Self::text(choice)
        }
    }

    pub(in crate::dialect) fn of_item(self, id: Option<Node<'_>>, is_numbered: bool) -> Self {
        Self {
            item: id.map_or((0, false), |id| {
                (
                    xxhash_rust::xxh3::xxh3_64(id.raw().as_bytes()),
                    !is_numbered,
                )
            }),
            ..self
        }
    }

    /// For formats whose calls come whole and have no number that lasts from one event to the next.
    pub(in crate::dialect) fn unnumbered_call(
        choice: u64,
        name: Option<Node<'_>>,
        position: usize,
    ) -> Self {
        Self::call(
            choice,
            (xxhash_rust::xxh3::xxh3_64(name.map_or("", Node::raw).as_bytes()) >> 40)
                + position as u64,
        )
    }
}
