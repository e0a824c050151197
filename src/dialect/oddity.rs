//! Forms in which some servers send a sound reply, and which a client that was written against one
//! server may not expect.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The name of a field that no client knows.
pub(super) const EXTRA_FIELD: &str = "x_served_by";
/// What a model is made to think before it answers.
pub(super) const THOUGHT: &str = "Let me work out what is being asked.";

/// What a model is made to say before it calls its tools.
pub(super) const REMARK: &str = "Let me look into that.";

/// None of these changes the reply's answer or its calls.
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "OddReplyMode")]
pub(crate) enum Oddity {
    /// Objects have a field that the API's reference does not list.
    #[default]
    ExtraFields,
    /// Optional fields that are normally left out are there, and null.
    NullFields,
    /// The counts in `usage` are null.
    NullUsage,
    /// An answer in words has an empty list of tool calls.
    EmptyCalls,
    /// A reply with tool calls gives the finish reason of an answer.
    StopWithCalls,
    /// The fragments of a streamed tool call have no `index`.
    NoIndex,
    /// A stream has an event of an unusual kind, which adds nothing to the reply.
    ExtraEvent,
    /// Reasoning that the client did not ask for comes before the answer.
    Reasoning,
    /// The answer's text comes in two blocks.
    TwoParts,
    /// A whole answer has a finish reason that OpenAI does not list.
    OtherFinish,
    /// Tool calls have no `id`.
    NoCallId,
    /// All tool calls have the same `id`.
    OneCallId,
    /// All tool calls of a stream have the index 0, and only their ids tell them apart.
    OneIndex,
    /// The later fragments of a streamed tool call have an empty id and an empty name.
    BlankName,
    /// Every fragment of a streamed tool call has the call's id and name.
    RepeatedName,
    /// A reply lacks the fields that say nothing of the answer.
    MissingFields,
    /// A part with an empty text comes after the others.
    EmptyPart,
    /// A stream's finish reason comes in a candidate of its own, which has no content.
    BareFinish,
    /// Every chunk of a stream has the finish reason of a whole answer.
    RepeatedFinish,
    /// A sentence comes before the tool calls.
    TextWithCalls,
    /// A stream's first event is very long.
    LongLine,
    /// A stream's first event has a character that ends a line in Unicode, but not in SSE.
    LineSeparator,
}

/// Divides a text before the word nearest to its middle. `None` if it has only one word.
pub(super) fn halves(text: &str) -> Option<(&str, &str)> {
    let starts = text.match_indices(' ').map(|(space, _)| space + 1);
    let inner = starts.filter(|start| *start < text.len());
    let start = inner.min_by_key(|start| start.abs_diff(text.len() / 2))?;
    Some(text.split_at(start))
}
