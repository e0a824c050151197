//! Responses replies, whole and streamed.

use bytes::Bytes;
use http::{Response, StatusCode};
use serde_json::{Value, json};

use crate::dialect::error::{JSON, response};
use crate::dialect::openai::common::identify;
use crate::dialect::view::{
    CREATED, Completion, SSE, ToolKind, Written, fragments, named_event, stream_of,
};

pub(super) fn whole(completion: &Completion<'_>) -> Response<Bytes> {
    let mut reply = response(StatusCode::OK, JSON, finished(completion).to_string());
    identify(reply.headers_mut(), completion.serial);
    reply
}

pub(super) fn stream(completion: &Completion<'_>) -> Response<Vec<Written>> {
    let done = finished(completion);
    let opening = ["created", "in_progress"]
        .map(|kind| event(kind, &Value::Null, json!({"response": shell(completion)})));
    let items = (0..)
        .zip(done["output"].as_array().into_iter().flatten())
        .flat_map(|(index, item)| item_events(index, item));
    let last = event(status(completion), &Value::Null, json!({"response": done}));
    let events = opening
        .into_iter()
        .chain(items)
        .chain([last])
        .enumerate()
        .map(|(number, mut event)| {
            event["sequence_number"] = number.into();
            Written {
                bytes: named_event(&event),
                tokens: event["delta"].is_string().into(),
            }
        });
    let mut reply = stream_of(SSE, events.collect());
    identify(reply.headers_mut(), completion.serial);
    reply
}

/// The events that deliver a call, or a message of one part. They have yet to be numbered.
pub(super) fn item_events(index: u64, item: &Value) -> Vec<Value> {
    let mut place = json!({"item_id": item["id"], "output_index": index});
    let mut empty = item.clone();
    let mut events = Vec::new();
    empty["status"] = "in_progress".into();
    let input = [
        ("function_call_arguments", "arguments"),
        ("custom_tool_call_input", "input"),
    ];
    let input = input
        .into_iter()
        .find_map(|(kind, key)| Some((kind, key, item[key].as_str()?)));
    if let Some((kind, key, text)) = input {
        empty[key] = "".into();
        for delta in fragments(text) {
            events.push(event(
                &format!("{kind}.delta"),
                &place,
                json!({"delta": delta}),
            ));
        }
        let whole = json!({"name": item["name"], key: text});
        events.push(event(&format!("{kind}.done"), &place, whole));
    } else if item["type"] == "message" {
        let whole = &item["content"][0];
        let mut blank = item["content"][0].clone();
        let (kind, key) = if whole["type"] == "refusal" {
            ("refusal", "refusal")
        } else {
            ("output_text", "text")
        };
        let text = whole[key].as_str().unwrap_or_default();
        empty["content"] = json!([]);
        place["content_index"] = json!(0);
        blank[key] = json!("");
        events.push(event("content_part.added", &place, json!({"part": blank})));
        events.extend(fragments(text).map(|delta| {
            event(
                &format!("{kind}.delta"),
                &place,
                json!({"delta": delta, "logprobs": []}),
            )
        }));
        events.push(event(
            &format!("{kind}.done"),
            &place,
            json!({key: text, "logprobs": []}),
        ));
        events.push(event("content_part.done", &place, json!({"part": whole})));
    }
    events.insert(
        0,
        event(
            "output_item.added",
            &Value::Null,
            json!({"output_index": index, "item": empty}),
        ),
    );
    events.push(event(
        "output_item.done",
        &Value::Null,
        json!({"output_index": index, "item": item}),
    ));
    events
}

fn event(kind: &str, place: &Value, fields: Value) -> Value {
    let mut event = json!({"type": format!("response.{kind}"), "sequence_number": 0});
    let members = [place, &fields]
        .into_iter()
        .filter_map(Value::as_object)
        .flatten();
    for (key, value) in members {
        event[key] = value.clone();
    }
    event
}

fn shell(completion: &Completion<'_>) -> Value {
    json!({
        "id": format!("resp_{:032x}", completion.serial),
        "object": "response",
        "created_at": CREATED,
        "status": "in_progress",
        "error": null,
        "incomplete_details": null,
        "model": completion.model,
        "output": [],
        "parallel_tool_calls": true,
        "tool_choice": "auto",
        "tools": [],
        "usage": null,
    })
}

fn finished(completion: &Completion<'_>) -> Value {
    let serial = completion.serial;
    let status = status(completion);
    let message = completion.text.iter().map(|text| {
        json!({
            "type": "message",
            "id": format!("msg_{serial:032x}"),
            "status": status,
            "role": "assistant",
            "content": [part(text)],
        })
    });
    let calls = completion.calls.iter().map(|call| {
        let (kind, prefix, key) = if call.kind == ToolKind::Custom {
            ("custom_tool_call", "ctc", "input")
        } else {
            ("function_call", "fc", "arguments")
        };
        json!({
            "type": kind,
            "id": format!("{prefix}_{}", call.id),
            "status": status,
            "call_id": format!("call_{}", call.id),
            "name": call.name,
            key: call.arguments,
        })
    });
    let input = completion.input_tokens;
    let output = completion.output_tokens;
    let mut body = shell(completion);
    body["status"] = status.into();
    body["incomplete_details"] = completion
        .cut_short
        .then(|| json!({"reason": "max_output_tokens"}))
        .into();
    body["output"] = message.chain(calls).collect();
    body["usage"] = json!({
        "input_tokens": input,
        "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
        "output_tokens": output,
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": input + output,
    });
    body
}

fn status(completion: &Completion<'_>) -> &'static str {
    if completion.cut_short {
        "incomplete"
    } else {
        "completed"
    }
}

pub(super) fn part(text: &str) -> Value {
    json!({"type": "output_text", "text": text, "annotations": [], "logprobs": []})
}
