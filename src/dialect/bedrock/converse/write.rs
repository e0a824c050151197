//! Converse replies, whole and streamed.

use bytes::Bytes;
use http::{Response, StatusCode};
use serde_json::{Value, json};

use crate::codec::aws_events;
use crate::dialect::bedrock::errors::identify;
use crate::dialect::error::{JSON, response};
use crate::dialect::view::{Completion, Written, fragments, stream_of};

pub(super) fn whole(completion: &Completion<'_>) -> Response<Bytes> {
    let mut content = Vec::new();
    if let Some(thought) = &completion.thought {
        let signed = json!({"text": thought.text, "signature": thought.signature});
        content.push(json!({"reasoningContent": {"reasoningText": signed}}));
    }
    content.extend(completion.text.iter().map(|text| json!({"text": text})));
    for call in &completion.calls {
        content.push(json!({
            "toolUse": {
                "toolUseId": call_id(&call.id),
                "name": call.name,
                "input": call.arguments_as_object(),
            },
        }));
    }
    let body = json!({
        "output": {"message": {"role": "assistant", "content": content}},
        "stopReason": stop_reason(completion),
        "usage": usage(completion),
        "metrics": metrics(completion),
    });
    let mut reply = response(StatusCode::OK, JSON, body.to_string());
    identify(reply.headers_mut(), completion.serial);
    reply
}

pub(super) fn stream(completion: &Completion<'_>) -> Response<Vec<Written>> {
    let mut payloads = vec![json!({"role": "assistant"})];
    let mut index = 0;
    if let Some(thought) = &completion.thought {
        let text = fragments(&thought.text).map(|text| json!({"text": text}));
        let deltas = text.chain([json!({"signature": thought.signature})]);
        payloads.extend(block_events(
            index,
            deltas.map(|delta| json!({"reasoningContent": delta})),
        ));
        index += 1;
    }
    if let Some(text) = &completion.text {
        payloads.extend(text_events(index, text));
        index += 1;
    }
    for (index, call) in (index..).zip(&completion.calls) {
        payloads.extend(call_events(
            index,
            &call_id(&call.id),
            &call.name,
            &call.arguments,
        ));
    }
    payloads.push(json!({"stopReason": stop_reason(completion)}));
    payloads.push(json!({"usage": usage(completion), "metrics": metrics(completion)}));

    let events = payloads.iter().map(|payload| Written {
        bytes: aws_events::event(event_name(payload), payload.to_string().as_bytes()),
        tokens: payload.get("delta").is_some().into(),
    });
    let mut reply = stream_of(aws_events::MEDIA_TYPE, events.collect());
    identify(reply.headers_mut(), completion.serial);
    reply
}

/// The name is in the frame's headers, but each kind of event has a member that no other has.
pub(super) fn event_name(payload: &Value) -> &'static str {
    const NAMES: [(&str, &str); 5] = [
        ("role", "messageStart"),
        ("start", "contentBlockStart"),
        ("delta", "contentBlockDelta"),
        ("contentBlockIndex", "contentBlockStop"),
        ("stopReason", "messageStop"),
    ];
    let found = NAMES.iter().find(|(key, _)| payload.get(key).is_some());
    found.map_or("metadata", |(_, name)| name)
}

/// A text has no event that starts its block.
pub(super) fn text_events(index: u64, text: &str) -> Vec<Value> {
    block_events(index, fragments(text).map(|text| json!({"text": text})))
}

pub(super) fn call_events(index: u64, id: &str, name: &str, arguments: &str) -> Vec<Value> {
    let start = json!({"toolUse": {"toolUseId": id, "name": name}});
    let deltas = fragments(arguments).map(|input| json!({"toolUse": {"input": input}}));
    let mut events = vec![json!({"contentBlockIndex": index, "start": start})];
    events.extend(block_events(index, deltas));
    events
}

fn block_events(index: u64, deltas: impl Iterator<Item = Value>) -> Vec<Value> {
    let deltas = deltas.map(|delta| json!({"contentBlockIndex": index, "delta": delta}));
    deltas
        .chain([json!({"contentBlockIndex": index})])
        .collect()
}

fn call_id(id: &str) -> String {
    format!("tooluse_{id}")
}

fn stop_reason(completion: &Completion<'_>) -> &'static str {
    completion.ending("max_tokens", "tool_use", "end_turn")
}

fn usage(completion: &Completion<'_>) -> Value {
    let input = completion.input_tokens;
    let output = completion.output_tokens;
    json!({"inputTokens": input, "outputTokens": output, "totalTokens": input + output})
}

fn metrics(completion: &Completion<'_>) -> Value {
    json!({"latencyMs": 5 + (completion.serial % 40) as u64})
}
