//! What the mock says when nothing is scripted: each tool once, then an answer that quotes what it
//! was given.

use serde_json::{Value, json};

use super::answer::Answer;
use super::schema;
use crate::dialect::view::{Output, Prompt, Role, Tool, ToolCall, ToolChoice, ToolResult};

/// Quotes are cut to this many bytes, and only the last few tool results are quoted.
const MAX_QUOTE_LEN: usize = 400;
const MAX_QUOTED_RESULTS: usize = 16;

type Answered<'a> = (Option<&'a ToolCall<'a>>, &'a ToolResult<'a>);

pub(super) fn answer(prompt: &Prompt<'_>, serial: u128) -> Answer {
    let calls = prompt.results();
    // The mock remembers nothing, so once results answer calls that it cannot see, it calls no
    // more.
    let next = || {
        prompt
            .tools
            .iter()
            .find(|tool| is_due(tool, &calls))
            .filter(|_| calls.iter().all(|(call, _)| call.is_some()))
    };
    let tool = match &prompt.tool_choice {
        ToolChoice::None => None,
        ToolChoice::Auto => next(),
        ToolChoice::Required => next().or(prompt.tools.last()),
        ToolChoice::Named(name) => prompt.tools.iter().find(|tool| tool.name == *name),
    };
    if let Some(tool) = tool {
        let arguments = tool
            .schema
            .map(|schema| schema::example(&schema.to_value()))
            .filter(Value::is_object);
        return Answer {
            text: None,
            calls: vec![(
                tool.name.to_string(),
                arguments.unwrap_or(json!({})).to_string(),
            )],
        };
    }
    let text = match prompt.output {
        Output::Prose => prose(prompt, &calls, serial),
        Output::Json(Some(schema)) => schema::example(&schema.to_value()).to_string(),
        Output::Json(None) => json!({"answer": prose(prompt, &calls, serial)}).to_string(),
    };
    Answer {
        text: Some(text),
        ..Answer::default()
    }
}

/// A tool is called once, and once more if that call was damaged or its result is an error.
fn is_due(tool: &Tool<'_>, results: &[Answered<'_>]) -> bool {
    let mut own = results
        .iter()
        .filter_map(|(call, result)| Some((call.filter(|call| call.name == tool.name)?, result)));
    match (own.next(), own.next()) {
        (None, _) => true,
        (Some((call, result)), None) => {
            is_damaged(call, tool) || result.is_error || is_error(&result.text())
        }
        _ => false,
    }
}

fn is_damaged(call: &ToolCall<'_>, tool: &Tool<'_>) -> bool {
    let Ok(Value::Object(arguments)) = serde_json::from_str(&call.arguments) else {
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

fn is_error(result: &str) -> bool {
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
