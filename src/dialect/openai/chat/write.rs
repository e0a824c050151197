//! Chat Completions replies, whole and streamed.

use bytes::Bytes;
use http::{Response, StatusCode};
use serde_json::{Value, json};

use crate::dialect::error::{JSON, response};
use crate::dialect::openai::common::{identify, written_usage};
use crate::dialect::structure::merge;
use crate::dialect::view::{
    CREATED, Channel, Completion, SSE, ToolCall, ToolKind, Written, fragments, stream_of,
};
use crate::json::{Edits, Node};

pub(super) fn whole(completion: &Completion<'_>) -> Response<Bytes> {
    let mut message = json!({
        "role": "assistant",
        "content": completion.text,
        "refusal": null,
        "annotations": [],
    });
    if let Some(call) = legacy_call(completion) {
        message["function_call"] = json!({"name": call.name, "arguments": call.arguments});
    } else if !completion.calls.is_empty() {
        let calls = completion.calls.iter();
        message["tool_calls"] = calls
            .map(|call| call_entry(call, &call.arguments))
            .collect();
    }
    let choice = json!({
        "index": 0,
        "message": message,
        "logprobs": null,
        "finish_reason": finish_reason(completion),
    });
    let mut body = shell(completion, "chat.completion", vec![choice]);
    body["usage"] = written_usage(completion);
    let mut response = response(StatusCode::OK, JSON, body.to_string());
    identify(response.headers_mut(), completion.serial);
    response
}

pub(super) fn stream(completion: &Completion<'_>) -> Response<Vec<Written>> {
    let chunk = |choices, usage, tokens| {
        let mut chunk = shell(completion, "chat.completion.chunk", choices);
        if completion.stream_usage {
            chunk["usage"] = usage;
        }
        Written {
            bytes: format!("data: {chunk}\n\n").into_bytes(),
            tokens,
        }
    };
    let event =
        |delta, finish, tokens| chunk(vec![delta_choice(0, delta, finish)], Value::Null, tokens);

    let opening = json!({
        "role": "assistant",
        "content": completion.text.as_ref().map(|_| ""),
        "refusal": null,
    });
    let mut events = vec![event(opening, None, 0)];
    events.extend(
        fragments(completion.text.as_deref().unwrap_or_default())
            .map(|text| event(json!({"content": text}), None, 1)),
    );
    for (index, call) in (0..).zip(&completion.calls) {
        let opening = if call.kind == ToolKind::LegacyFunction {
            json!({"function_call": {"name": call.name, "arguments": ""}})
        } else {
            let mut entry = json!({"index": index});
            merge(&mut entry, call_entry(call, ""));
            json!({"tool_calls": [entry]})
        };
        events.push(event(opening, None, 0));
        for text in fragments(&call.arguments) {
            events.push(event(arguments_delta(call.kind, index, text), None, 1));
        }
    }
    events.push(event(json!({}), Some(finish_reason(completion)), 0));
    if completion.stream_usage {
        events.push(chunk(Vec::new(), written_usage(completion), 0));
    }
    events.push(Written {
        bytes: b"data: [DONE]\n\n".to_vec(),
        tokens: 0,
    });

    let mut response = stream_of(SSE, events);
    identify(response.headers_mut(), completion.serial);
    response
}

pub(super) fn extra_event(earlier: &[u8], channel: Channel, text: &str) -> Option<String> {
    let chunk = Node::parse(earlier).ok()?.object();
    let mut edits = Edits::new(earlier);
    let choices = chunk.get("choices")?;
    let earlier_delta = choices.iter_items().next()?.object().object("delta");
    let kind = match earlier_delta.items("tool_calls").first() {
        None => ToolKind::LegacyFunction,
        Some(call) if call.get("custom").is_some() => ToolKind::Custom,
        Some(_) => ToolKind::Function,
    };
    let delta = match channel.call {
        Some(index) => arguments_delta(kind, index, text),
        None => json!({"content": text}),
    };
    // A fresh choice, since SDKs would join a repeated role, id or name onto the first.
    let choice = delta_choice(channel.choice, delta, None);
    edits.replace(choices, json!([choice]).to_string());
    if let Some(usage) = chunk.get("usage") {
        edits.replace(usage, "null");
    }
    Some(edits.apply())
}

fn shell(completion: &Completion<'_>, object: &str, choices: Vec<Value>) -> Value {
    let id = format!("chatcmpl-{:028x}", completion.serial >> 16);
    json!({
        "id": id,
        "object": object,
        "created": CREATED,
        "model": completion.model,
        "choices": choices,
    })
}

fn legacy_call<'c, 'a>(completion: &'c Completion<'a>) -> Option<&'c ToolCall<'a>> {
    let first = completion.calls.first();
    first.filter(|call| call.kind == ToolKind::LegacyFunction)
}

fn call_entry(call: &ToolCall<'_>, arguments: &str) -> Value {
    let id = format!("call_{}", call.id);
    if call.kind == ToolKind::Custom {
        json!({"id": id, "type": "custom", "custom": {"name": call.name, "input": arguments}})
    } else {
        json!({"id": id, "type": "function", "function": {"name": call.name, "arguments": arguments}})
    }
}

fn arguments_delta(kind: ToolKind, index: u64, text: &str) -> Value {
    match kind {
        ToolKind::LegacyFunction => json!({"function_call": {"arguments": text}}),
        ToolKind::Custom => json!({"tool_calls": [{"index": index, "custom": {"input": text}}]}),
        ToolKind::Function | ToolKind::BuiltIn => {
            json!({"tool_calls": [{"index": index, "function": {"arguments": text}}]})
        }
    }
}

fn delta_choice(index: u64, delta: Value, finish_reason: Option<&str>) -> Value {
    json!({"index": index, "delta": delta, "logprobs": null, "finish_reason": finish_reason})
}

fn finish_reason(completion: &Completion<'_>) -> &'static str {
    let calls = legacy_call(completion).map_or("tool_calls", |_| "function_call");
    completion.ending("length", calls, "stop")
}
