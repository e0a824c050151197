//! The faults that have several modes, and which of those can share a trial.

use crate::dialect::DialectName;
use crate::traffic::{Exchange, Traits};

pub(in crate::experiment) const CONTROL_FIELDS: &str = "control_fields";

/// The modes of a group can all be in one reply, if they act in this order. Each adds to the work of
/// a parser, so one that copes with all of them at once copes with each.
pub(in crate::experiment) fn groups(fault: &str) -> &'static [&'static [&'static str]] {
    match fault {
        "odd_stream" => &[
            &["empty_chunks", "comments", "crlf", "split"],
            &[CONTROL_FIELDS],
            &["coalesce"],
        ],
        "odd_mcp_stream" => &[
            &["comments", "split_data", "no_space", "split"],
            &[CONTROL_FIELDS],
        ],
        // `empty_calls` sets the same field as `null_fields`, and `repeated_name` as `blank_name`.
        "odd_reply" => &[
            &["empty_calls", "repeated_name"],
            &[
                "null_fields",
                "null_usage",
                "stop_with_calls",
                "blank_name",
                "no_index",
                "text_with_calls",
                "reasoning",
                "two_parts",
                "extra_event",
                "extra_fields",
                "missing_fields",
                "empty_part",
                "bare_finish",
                "long_line",
                "line_separator",
            ],
        ],
        "odd_result" => &[&["two_texts", "image", "notification", "ping"]],
        // One client crashes if there is no text block, and another reads on only if there is none.
        "mcp_resource" => &[&["resource"], &["attachment"]],
        _ => &[],
    }
}

/// Whether a mode may change the reply of this exchange. One that cannot would waste a trial.
pub(in crate::experiment) fn suits(
    fault: &str,
    mode: &str,
    exchange: &Exchange,
    traits: &Traits,
) -> bool {
    fault != "odd_reply" || of_odd_reply(exchange, traits).contains(&mode)
}

/// Whether no server would answer this request in that mode. A mode acts on every request to its
/// place, so one such request rules it out.
pub(in crate::experiment) fn is_ruled_out(mode: &str, traits: &Traits) -> bool {
    mode == "text_with_calls" && traits.forces_call
}

pub(super) fn of_odd_reply(exchange: &Exchange, traits: &Traits) -> Vec<&'static str> {
    use DialectName::*;
    let is_chat = matches!(traits.dialect, Some(OpenaiChat | AzureChat));
    let is_responses = matches!(traits.dialect, Some(OpenaiResponses | AzureResponses));
    let is_messages = matches!(traits.dialect, Some(Anthropic | VertexAnthropic));
    let has_blocks = traits.dialect == Some(Gemini) || (is_messages && !traits.is_stream);
    let may_grow = is_chat || is_responses || is_messages;
    let has_usage = exchange.tokens.is_some_and(|tokens| !tokens.estimated);
    let has_calls = traits.has_tool_calls;
    let modes = [
        ("empty_calls", is_chat && !has_calls),
        ("null_fields", is_chat || is_messages),
        ("null_usage", is_chat && has_usage),
        ("stop_with_calls", is_chat && has_calls),
        ("no_index", is_chat && has_calls && traits.is_stream),
        ("blank_name", is_chat && has_calls && traits.is_stream),
        ("repeated_name", is_chat && has_calls && traits.is_stream),
        (
            "text_with_calls",
            has_calls && (is_chat || (is_messages && !traits.is_stream)),
        ),
        ("reasoning", is_chat || is_responses),
        ("two_parts", has_blocks && !has_calls),
        ("extra_event", may_grow && traits.is_stream),
        ("extra_fields", may_grow),
        ("missing_fields", is_chat),
        ("empty_part", traits.dialect == Some(Gemini)),
        (
            "bare_finish",
            traits.dialect == Some(Gemini) && traits.is_stream,
        ),
        ("long_line", may_grow && traits.is_stream),
        ("line_separator", may_grow && traits.is_stream),
    ];
    let suited = modes.into_iter().filter(|(_, suits)| *suits);
    suited.map(|(mode, _)| mode).collect()
}
