//! Chat Completions replies, whole and streamed.

use bytes::Bytes;
use http::{Response, StatusCode};
use serde_json::{Value, json};

use crate::dialect::error::{JSON, response};
use crate::dialect::openai::common::identify;
use crate::dialect::view::{CREATED, Channel, Completion, SSE, Written, fragments, stream_of};
use crate::json::{Edits, Node};

pub(super) fn whole(completion: &Completion<'_>) -> Response<Bytes> {
    let mut message = json!({
        "role": "assistant",
        "content": completion.text,
        "refusal": null,
        "annotations": [],
    });
    if !completion.calls.is_empty() {
        let calls = completion.calls.iter().map(|call| {
            json!({
                "id": format!("call_{}", call.id),
                "type": "function",
                "function": {"name": call.name, "arguments": call.arguments},
            })
        });
        message["tool_calls"] = calls.collect();
    }
    let choice = json!({
        "index": 0,
        "message": message,
        "logprobs": null,
        "finish_reason": finish_reason(completion),
    });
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
        Written {
            bytes: format!("data: {chunk}\n\n"),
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
            .map(|text| event(delta(None, text), None, 1)),
    );
    for (index, call) in (0..).zip(&completion.calls) {
        let opening = json!({
            "index": index,
            "id": format!("call_{}", call.id),
            "type": "function",
            "function": {"name": call.name, "arguments": ""},
        });
        events.push(event(json!({"tool_calls": [opening]}), None, 0));
        events.extend(
            fragments(&call.arguments).map(|text| event(delta(Some(index), text), None, 1)),
        );
    }
    events.push(event(json!({}), Some(finish_reason(completion)), 0));
    if completion.stream_usage {
        events.push(chunk(Vec::new(), usage(completion), 0));
    }
    events.push(Written {
        bytes: "data: [DONE]\n\n".to_owned(),
        tokens: 0,
    });

    let mut response = stream_of(SSE, events);
    identify(response.headers_mut(), completion.serial);
    response
}

pub(super) fn extra_event(earlier: &[u8], channel: Channel, text: &str) -> Option<String> {
    let chunk = Node::parse(earlier).ok()?.object();
    let mut edits = Edits::new(earlier);
    // A fresh choice, since SDKs would join a repeated role, id or name onto the first.
    edits.replace(
        chunk.get("choices")?,
        json!([delta_choice(
            channel.choice,
            delta(channel.call, text),
            None
        )])
        .to_string(),
    );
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
    completion.ending("length", "tool_calls", "stop")
}

fn usage(completion: &Completion<'_>) -> Value {
    let input = completion.input_tokens;
    let output = completion.output_tokens;
    json!({"prompt_tokens": input, "completion_tokens": output, "total_tokens": input + output})
}
