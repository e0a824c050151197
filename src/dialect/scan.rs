//! What the dialects have in common when they read a scanned body.

use crate::json::{JsonScanner, Keys, Validity};

/// The top-level keys that dialects look at in a passing request.
pub(crate) const REQUEST_KEYS: &Keys = &Keys::new(&[
    "model",
    "stream",
    "messages",
    "input",
    "prompt",
    "previous_response_id",
    "contents",
    "jsonrpc",
    "background",
    "anthropic_version",
    "promptVariables",
    "agent",
    "previous_interaction_id",
]);

/// Those of them that hold what a model is asked, as a list of turns or as one text.
pub(crate) const HISTORY_KEYS: [&str; 4] = ["messages", "input", "contents", "prompt"];

/// The top-level keys that dialects look at in a reply, or in one event of it.
pub(crate) const REPLY_KEYS: &Keys = &Keys::new(&[
    "error",
    "type",
    "usage",
    "choices",
    "output",
    "status",
    "data",
    "content",
    "candidates",
    "promptFeedback",
    "usageMetadata",
    "done",
    "embeddings",
    "prompt_eval_count",
    "eval_count",
    "result",
    "x_groq",
    "message",
    "stopReason",
    "finish_reason",
    "event_type",
    "steps",
    "outputs",
]);

/// Those of them that say what an event means for its stream. Most events have one or none, and so
/// little or nothing of an event is copied.
const SIGNAL_KEYS: &Keys = &Keys::new(&[
    "error",
    "type",
    "done",
    "message",
    "stopReason",
    "event_type",
]);

/// What one event means for its stream.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Signal {
    Terminal,
    Error,
    Damaged,
    Other,
}

impl Signal {
    /// Damage, and an `error` at the top, mean the same in every dialect. `otherwise` reads the
    /// rest.
    pub(super) fn of(data: &[u8], otherwise: impl FnOnce(&JsonScanner) -> Self) -> Self {
        let event = JsonScanner::of(data, SIGNAL_KEYS);
        match event.validity() {
            Validity::Empty | Validity::Cut | Validity::Broken => Self::Damaged,
            _ if event.is_several() => Self::Damaged,
            _ if reports_error(&event) => Self::Error,
            _ => otherwise(&event),
        }
    }
}

/// What is wrong with a provider's whole reply. `lacks` names what it should have had, if it has
/// not.
pub(super) fn provider_flaw(
    body: &JsonScanner,
    lacks: Option<&'static str>,
) -> Option<&'static str> {
    match body.validity() {
        Validity::TooDeep => None,
        Validity::Empty => Some("the body is empty"),
        Validity::Cut | Validity::Broken => Some("the body is not valid JSON"),
        Validity::Whole if body.is_several() => Some("the body is several documents"),
        Validity::Whole if reports_error(body) => Some("the body is an error"),
        Validity::Whole => lacks,
    }
}

/// As in the official SDKs, an `error` that is false or empty is no error.
fn reports_error(body: &JsonScanner) -> bool {
    body.get("error")
        .is_some_and(|error| !matches!(error, b"false" | b"\"\"" | b"{}" | b"[]" | b"0"))
}

/// Where JSON has this quoted key or value, as the rest of the JSON after each place. Inside a string
/// its quotes would be escaped, so text cannot fake it.
///
/// It is a macro so that each search is set up once, since that costs more than reading an event does.
macro_rules! after_each {
    ($json:expr, $quoted:literal) => {{
        static FINDER: std::sync::LazyLock<memchr::memmem::Finder<'_>> =
            std::sync::LazyLock::new(|| memchr::memmem::Finder::new($quoted));
        let mut rest: &[u8] = $json;
        std::iter::from_fn(move || {
            rest = &rest[FINDER.find(rest)? + $quoted.len()..];
            Some(rest)
        })
    }};
}
pub(super) use after_each;

/// Whether JSON has this quoted key or value.
macro_rules! mentions {
    ($json:expr, $quoted:literal) => {
        $crate::dialect::scan::after_each!($json, $quoted)
            .next()
            .is_some()
    };
}
pub(super) use mentions;

/// Whether a reply says that its work has only been queued, or is still going on.
pub(super) fn is_pending(body: &JsonScanner) -> bool {
    matches!(body.get("status"), Some(b"\"queued\"" | b"\"in_progress\""))
}
