//! Chat Completions replies, whole and streamed.

use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{HeaderMap, HeaderValue, Response, StatusCode};
use serde_json::{Value, json};

use crate::dialect::error::{JSON, response};
use crate::dialect::json::{Edits, Node};
use crate::dialect::view::{Channel, Completion, Written, fragments};

/// A fixed instant, so that the same request gets the same bytes.
const CREATED: u64 = 1_767_225_600;

pub(super) fn whole(completion: &Completion<'_>) -> Response<Bytes> {
    let mut message = json!({"role": "assistant", "content": completion.text, "refusal": null, "annotations": []});
    if !completion.calls.is_empty() {
        let calls = completion.calls.iter().map(
            |call| json!({"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}),
        );
        message["tool_calls"] = calls.collect();
    }
    let choice = json!({"index": 0, "message": message, "logprobs": null, "finish_reason": finish_reason(completion)});
    let mut body = shell(completion, "chat.completion", vec![choice]);
    body["usage"] = usage(completion);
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
        Written { bytes: format!("data: {chunk}\n\n"), tokens }
    };
    let event = |delta, finish, tokens| chunk(vec![delta_choice(0, delta, finish)], Value::Null, tokens);

    let opening = json!({"role": "assistant", "content": completion.text.as_ref().map(|_| ""), "refusal": null});
    let mut events = vec![event(opening, None, 0)];
    events.extend(
        fragments(completion.text.as_deref().unwrap_or_default()).map(|text| event(delta(None, text), None, 1)),
    );
    for (index, call) in (0..).zip(&completion.calls) {
        let opening = json!({"index": index, "id": call.id, "type": "function", "function": {"name": call.name, "arguments": ""}});
        events.push(event(json!({"tool_calls": [opening]}), None, 0));
        events.extend(fragments(&call.arguments).map(|text| event(delta(Some(index), text), None, 1)));
    }
    events.push(event(json!({}), Some(finish_reason(completion)), 0));
    if completion.stream_usage {
        events.push(chunk(Vec::new(), usage(completion), 0));
    }
    events.push(Written { bytes: "data: [DONE]\n\n".to_owned(), tokens: 0 });

    let mut response = Response::new(events);
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("text/event-stream; charset=utf-8"));
    identify(response.headers_mut(), completion.serial);
    response
}

pub(super) fn extra_event(earlier: &[u8], channel: Channel, text: &str) -> Option<String> {
    let chunk = Node::parse(earlier).ok()?.object();
    let mut edits = Edits::new(earlier);
    // A fresh choice, since SDKs would join a repeated role, id or name onto the first.
    edits.replace(
        chunk.get("choices")?,
        json!([delta_choice(channel.choice, delta(channel.call, text), None)]).to_string(),
    );
    if let Some(usage) = chunk.get("usage") {
        edits.replace(usage, "null");
    }
    Some(edits.apply())
}

pub(in crate::dialect) fn model_list(models: &[&str]) -> Response<Bytes> {
    let entry = |id| json!({"id": id, "object": "model", "created": CREATED, "owned_by": "system"});
    response(
        StatusCode::OK,
        JSON,
        json!({"object": "list", "data": models.iter().map(entry).collect::<Value>()}).to_string(),
    )
}

/// The headers that the API puts on every reply.
pub(super) fn identify(headers: &mut HeaderMap, serial: u128) {
    headers.insert("openai-version", HeaderValue::from_static("2020-10-01"));
    headers.insert("openai-processing-ms", HeaderValue::from(5 + (serial % 40) as u64));
    if let Ok(id) = HeaderValue::try_from(format!("req_{serial:032x}")) {
        headers.insert("x-request-id", id);
    }
}

fn shell(completion: &Completion<'_>, object: &str, choices: Vec<Value>) -> Value {
    let id = format!("chatcmpl-{:028x}", completion.serial >> 16);
    json!({"id": id, "object": object, "created": CREATED, "model": completion.model, "choices": choices})
}

fn delta(call: Option<u64>, text: &str) -> Value {
    match call {
        Some(index) => json!({"tool_calls": [{"index": index, "function": {"arguments": text}}]}),
        None => json!({"content": text}),
    }
}

fn delta_choice(index: u64, delta: Value, finish_reason: Option<&str>) -> Value {
    json!({"index": index, "delta": delta, "logprobs": null, "finish_reason": finish_reason})
}

fn finish_reason(completion: &Completion<'_>) -> &'static str {
    match (completion.cut_short, completion.calls.is_empty()) {
        (true, _) => "length",
        (false, true) => "stop",
        (false, false) => "tool_calls",
    }
}

fn usage(completion: &Completion<'_>) -> Value {
    let (input, output) = (completion.input_tokens, completion.output_tokens);
    json!({"prompt_tokens": input, "completion_tokens": output, "total_tokens": input + output})
}
