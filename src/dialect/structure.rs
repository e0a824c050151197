//! Changes what a reply is made of, whole or event by event: which texts and calls it has, and why
//! it ended.
//!
//! Parts that stay, signed reasoning among them, keep their fields and the order of their keys. A
//! payload that changes is written anew, so it loses its white space and any unusual spelling of a
//! number.

use serde_json::Value;

use super::oddity::Oddity;

/// Its additions and its ending are read when the reply ends, so they may depend on all that came
/// before.
#[derive(Default)]
pub(crate) struct StructuralEdit {
    pub(crate) drops_text: bool,
    pub(crate) drops_calls: bool,
    pub(crate) drops_usage: bool,
    pub(crate) text: Option<String>,
    /// Whether the reply gains reasoning, in a dialect that has an unsigned field for it.
    pub(crate) adds_thought: bool,
    pub(crate) call: Option<NewCall>,
    pub(crate) ending: Option<Ending>,
    /// Whether it is made even if the provider would refuse the reply as part of a later history.
    pub(crate) is_unconditional: bool,
    /// Takes the place of all the other changes.
    pub(crate) oddity: Option<Oddity>,
}

#[derive(Clone, Default)]
pub(crate) struct NewCall {
    /// `None` in formats whose calls have none.
    pub(crate) id: Option<String>,
    pub(crate) name: String,
    pub(crate) arguments: String,
    /// Whether it claims the first call's place in the stream.
    pub(crate) takes_first_index: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Ending {
    Stop,
    Calls,
    Length,
    /// The added text is the refusal.
    Refusal,
    Filter,
    /// The provider has broken the reply off, for a reason that is neither a limit of the request's
    /// nor a filter.
    Abort,
    /// There is no choice or candidate at all.
    Absent,
    /// The same, and the reply says that a filter has refused the prompt.
    BlockedPrompt,
    /// The provider has withheld an answer that repeats a source too closely.
    Recitation,
}

impl Ending {
    /// The endings that only some dialects have.
    pub(super) const RARE: &[Self] = &[
        Self::Filter,
        Self::Abort,
        Self::BlockedPrompt,
        Self::Recitation,
    ];
}

/// What a dialect remembers from one event to the next.
#[derive(Default)]
pub(crate) struct Progress {
    pub(super) is_stream: bool,
    /// The upstream's numbers for the parts that were dropped, in order.
    dropped: Vec<u64>,
    /// The number that the next part would get.
    pub(super) next_part: u64,
    /// The same for a call, in a format that numbers its calls apart from its texts.
    pub(super) next_call: u64,
    pub(super) next_event: u64,
    /// The reply's first call as it began, which an added call is modelled on.
    pub(super) first_call: Option<Value>,
    /// An item that was added before the reply's own, and that its last event has to list.
    pub(super) added_item: Option<Value>,
    /// The first fragment of the latest call.
    pub(super) open_call: Option<Value>,
    /// Whether the reply has had any text.
    pub(super) has_spoken: bool,
    /// Whether the latest part is reasoning, which the provider takes back only with the next part.
    pub(super) is_after_reasoning: bool,
    /// Whether the current part stays for that reason, with its words taken out.
    pub(super) is_emptying: bool,
    /// Whether an earlier payload has been changed.
    pub(super) has_changed: bool,
    /// The edit cannot be made in a form that the provider accepts, so the reply stays as it is.
    pub(super) is_called_off: bool,
}

impl Progress {
    /// The numbers for parts that are added. An upstream may have used the very last one.
    pub(super) fn next_parts(&self) -> impl Iterator<Item = u64> + use<> {
        let first = self.next_part;
        (0..).map(move |added| first.saturating_add(added))
    }

    /// Numbers the events that take the place of the one that the upstream numbered `own_number`.
    /// `next_event` is ahead of the upstream's numbers by the events that were added.
    pub(super) fn number_events(&mut self, events: &mut [Value], own_number: Option<u64>) {
        if let Some(own_number) = own_number {
            for (position, event) in (0..).zip(&mut *events) {
                let number = own_number.saturating_add(self.next_event + position);
                event["sequence_number"] = number.into();
            }
        }
        self.next_event += events.len().saturating_sub(1) as u64;
    }

    /// Gives a stream's first event the field that `long_line` or `line_separator` calls for.
    pub(super) fn mark_first_event(&self, event: &mut Value, oddity: Oddity) {
        /// Line readers often stop at 64 or 128 KiB.
        const LONG_LINE_LEN: usize = 200_000;
        if !self.is_stream || self.has_changed {
            return;
        }
        match oddity {
            Oddity::LongLine => event["x_padding"] = "0".repeat(LONG_LINE_LEN).into(),
            Oddity::LineSeparator => event["x_note"] = "one\u{2028}line".into(),
            _ => {}
        }
    }

    /// Parts past this many stay.
    const MAX_DROPPED: usize = 4096;

    pub(super) fn drop_part(&mut self, index: &Value) {
        if let Some(index) = index.as_u64()
            && self.dropped.len() < Self::MAX_DROPPED
            && !self.dropped.contains(&index)
        {
            self.dropped.push(index);
        }
    }

    /// SDKs find a part by its position, so those that stay close up. Gives `false` for a part that
    /// was dropped.
    pub(super) fn renumber(&mut self, index: &mut Value) -> bool {
        let Some(number) = index.as_u64() else {
            return true;
        };
        if self.dropped.contains(&number) {
            return false;
        }
        let number = number.saturating_sub(
            self.dropped
                .iter()
                .filter(|dropped| **dropped < number)
                .count() as u64,
        );
        *index = number.into();
        self.next_part = self.next_part.max(number.saturating_add(1));
        true
    }
}

impl NewCall {
    /// For formats in which every call has one.
    pub(super) fn id(&self) -> &str {
        self.id.as_deref().unwrap_or_default()
    }

    /// For formats that carry arguments as an object.
    pub(super) fn arguments_as_object(&self) -> Value {
        serde_json::from_str::<serde_json::Map<_, _>>(&self.arguments)
            .unwrap_or_default()
            .into()
    }
}

/// The objects in a list. Indexing anything else by a key, to set it, would panic.
pub(super) fn objects_in(list: Option<&mut Value>) -> impl Iterator<Item = &mut Value> {
    list.and_then(Value::as_array_mut)
        .into_iter()
        .flatten()
        .filter(|item| item.is_object())
}

/// The member of an object, made into an object if it is none.
pub(super) fn object_at<'a>(object: &'a mut Value, key: &str) -> &'a mut Value {
    if !object[key].is_object() {
        object[key] = Value::Object(serde_json::Map::new());
    }
    &mut object[key]
}

/// Filters the list that is a member of an object, and adds to it. A list that is missing is made
/// only to be added to.
pub(super) fn edit_list(
    object: &mut Value,
    key: &str,
    keep: impl FnMut(&mut Value) -> bool,
    added: Vec<Value>,
) {
    match object.get_mut(key).and_then(Value::as_array_mut) {
        Some(items) => {
            items.retain_mut(keep);
            items.extend(added);
        }
        None if added.is_empty() => {}
        None => object[key] = added.into(),
    }
}

pub(super) fn remove(object: &mut Value, key: &str) {
    object
        .as_object_mut()
        .map(|members| members.shift_remove(key));
}

/// Adds to the text that is a member of an object.
pub(super) fn append(object: &mut Value, key: &str, text: &str) {
    object[key] = format!("{}{text}", object[key].as_str().unwrap_or_default()).into();
}

/// Adds the members of one object to another.
pub(super) fn merge(object: &mut Value, more: Value) {
    if let (Value::Object(members), Value::Object(more)) = (object, more) {
        members.extend(more);
    }
}
