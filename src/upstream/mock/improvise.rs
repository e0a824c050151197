//! What the mock says when nothing is scripted: each tool once, then an answer that quotes what it
//! was given.

use serde_json::{Value, json};

use super::answer::Answer;
use super::schema;
use super::tools::{Batching, ToolPolicy};
use crate::dialect::view::{
    Output, Prompt, Role, Tool, ToolCall, ToolChoice, ToolKind, ToolResult,
};

/// Quotes are cut to this many bytes, and only the last few tool results are quoted.
const MAX_QUOTE_LEN: usize = 400;
const MAX_QUOTED_RESULTS: usize = 16;

type Answered<'a> = (Option<&'a ToolCall<'a>>, &'a ToolResult<'a>);

/// `final_answer` takes the place of the words, and leaves the calls as they are.
pub(super) fn answer(
    prompt: &Prompt<'_>,
    policy: &ToolPolicy<'_>,
    final_answer: Option<&str>,
    serial: u128,
) -> Answer {
    let results = prompt.results();
    let tools = tools_to_call(prompt, policy, &results);
    if !tools.is_empty() {
        return Answer {
            text: None,
            calls: tools.into_iter().map(call_of).collect(),
        };
    }
    let text = match (final_answer, &prompt.output) {
        (Some(text), _) => text.to_owned(),
        (None, Output::Prose) => prose(prompt, &results, serial),
        (None, Output::Json(Some(_))) => {
            schema::example(&prompt.output.schema().unwrap_or_default()).to_string()
        }
        (None, Output::Choice(_)) => {
            let choice = schema::example(&prompt.output.schema().unwrap_or_default());
            choice.as_str().unwrap_or_default().to_owned()
        }
        (None, Output::Json(None)) => {
            json!({"answer": prose(prompt, &results, serial)}).to_string()
        }
    };
    Answer {
        text: Some(text),
        ..Answer::default()
    }
}

fn tools_to_call<'p, 'a>(
    prompt: &'p Prompt<'a>,
    policy: &ToolPolicy<'_>,
    results: &[Answered<'_>],
) -> Vec<&'p Tool<'a>> {
    // The mock remembers no conversation, so once results answer calls that it cannot see, it calls
    // no more.
    let sees_all_calls = results.iter().all(|(call, _)| call.is_some());
    let mut due = prompt.tools.iter().filter(|tool| {
        let has_schema = matches!(tool.kind, ToolKind::Function | ToolKind::LegacyFunction);
        has_schema && sees_all_calls && policy.allows(&tool.name) && is_due(tool, results, policy)
    });
    // It answers in words where a real model would use a built-in tool.
    let mut if_forced = prompt
        .tools
        .iter()
        .filter(|tool| tool.kind != ToolKind::BuiltIn && policy.allows_if_forced(&tool.name));
    let tool = match &prompt.tool_choice {
        ToolChoice::None => None,
        ToolChoice::Auto => match policy.habits.batching {
            Batching::OneByOne => due.next(),
            Batching::InOrder => return due.collect(),
            Batching::Reversed => return due.rev().collect(),
        },
        ToolChoice::Required => due.next().or_else(|| if_forced.next_back()),
        ToolChoice::Named(name) => if_forced.find(|tool| tool.name == *name),
    };
    Vec::from_iter(tool)
}

fn call_of(tool: &Tool<'_>) -> (String, String) {
    if tool.kind == ToolKind::Custom {
        return (tool.name.to_string(), "example 3".to_owned());
    }
    let arguments = tool
        .schema
        .map(|schema| schema::example(&schema.to_value()))
        .filter(Value::is_object)
        .unwrap_or(json!({}));
    (tool.name.to_string(), arguments.to_string())
}

/// A tool is called once, and once more if that call was damaged or failed.
fn is_due(tool: &Tool<'_>, results: &[Answered<'_>], policy: &ToolPolicy<'_>) -> bool {
    let mut own = results
        .iter()
        .filter_map(|(call, result)| Some((call.filter(|call| call.name == tool.name)?, result)));
    let (call, result) = match (own.next(), own.next_back()) {
        (None, _) => return true,
        (Some(only), None) => only,
        (Some(_), Some(last)) if policy.habits.insists => last,
        (Some(_), Some(_)) => return false,
    };
    let ledger = policy.ledger;
    // Only a trial knows how the tool's request ended. A server has to go by the result's words.
    let has_failed = if ledger.is_open() {
        ledger.has_failed(&tool.name)
    } else {
        reads_as_error(&result.text())
    };
    has_failed || result.is_error || is_damaged(call, tool)
}

fn is_damaged(call: &ToolCall<'_>, tool: &Tool<'_>) -> bool {
    // Some servers write a call that has no arguments as an empty text.
    let text = Some(&*call.arguments).filter(|text| !text.is_empty());
    let Ok(Value::Object(arguments)) = serde_json::from_str(text.unwrap_or("{}")) else {
        return true;
    };
    let required = tool
        .schema
        .and_then(|schema| schema.get("required"))
        .map(|names| names.items())
        .unwrap_or_default();
    required
        .iter()
        .filter_map(|name| name.text())
        .any(|name| !arguments.contains_key(name.as_ref()))
}

fn reads_as_error(result: &str) -> bool {
    if let Ok(Value::Object(fields)) = serde_json::from_str(result) {
        return fields
            .get("error")
            .is_some_and(|error| !error.is_null() && *error != false && *error != "");
    }
    let result = result.trim_start().to_lowercase();
    ["error", "an error", "exception", "traceback", "failed"]
        .iter()
        .any(|word| result.starts_with(word))
        || result.contains("error:")
}

fn prose(prompt: &Prompt<'_>, calls: &[Answered<'_>], serial: u128) -> String {
    let question = prompt
        .turns
        .iter()
        .rfind(|turn| turn.role == Role::User)
        .map(|turn| turn.text())
        .unwrap_or_default();
    let mut sentences = vec![format!("You asked: “{}”.", quote(&question))];
    let recent = &calls[calls.len().saturating_sub(MAX_QUOTED_RESULTS)..];
    sentences.extend(recent.iter().map(|(call, result)| {
        format!(
            "The {} tool returned “{}”.",
            quote(call.map_or("last", |call| &call.name)),
            quote(&result.text())
        )
    }));
    let sources = 2 + serial % 7;
    let cents = 1000 + (serial >> 8) % 90_000;
    sentences.push(format!(
        "I checked {sources} sources, and the total is {}.{:02} €.",
        cents / 100,
        cents % 100
    ));
    sentences.push("The café in Zürich confirmed it on 2025-03-14 ✓.".to_owned());
    sentences.join(" ")
}

fn quote(text: &str) -> String {
    let cut = text.floor_char_boundary(MAX_QUOTE_LEN);
    format!(
        "{}{}",
        &text[..cut],
        if cut < text.len() { "…" } else { "" }
    )
}
