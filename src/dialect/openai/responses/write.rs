//! Responses replies, whole and streamed.

use bytes::Bytes;
use http::{Response, StatusCode};
use serde_json::{Value, json};

use crate::dialect::CREATED;
use crate::dialect::error::{JSON, response};
use crate::dialect::openai::identify;
use crate::dialect::view::{Completion, SSE, Written, fragments, named_event, stream_of};

pub(super) fn whole(completion: &Completion<'_>) -> Response<Bytes> {
    let mut reply = response(StatusCode::OK, JSON, finished(completion).to_string());
    identify(reply.headers_mut(), completion.serial);
    reply
}

pub(super) fn stream(completion: &Completion<'_>) -> Response<Vec<Written>> {
    let mut events = Vec::new();
    let mut send = |kind: &str, place: &Value, fields: Value| {
        let mut event = json!({"type": format!("response.{kind}"), "sequence_number": events.len()});
        for (key, value) in [place, &fields].into_iter().filter_map(Value::as_object).flatten() {
            event[key] = value.clone();
        }
        events.push(Written { bytes: named_event(&event), tokens: kind.ends_with(".delta").into() });
    };
    for kind in ["created", "in_progress"] {
        send(kind, &Value::Null, json!({"response": shell(completion)}));
    }
    let done = finished(completion);
    for (index, item) in done["output"].as_array().into_iter().flatten().enumerate() {
        let mut place = json!({"item_id": item["id"], "output_index": index});
        let mut empty = item.clone();
        empty["status"] = "in_progress".into();
        if let Some(arguments) = item["arguments"].as_str() {
            empty["arguments"] = "".into();
            send("output_item.added", &Value::Null, json!({"output_index": index, "item": empty}));
            fragments(arguments)
                .for_each(|delta| send("function_call_arguments.delta", &place, json!({"delta": delta})));
            send("function_call_arguments.done", &place, json!({"name": item["name"], "arguments": arguments}));
        } else {
            let text = item["content"][0]["text"].as_str().unwrap_or_default();
            (empty["content"], place["content_index"]) = (json!([]), json!(0));
            send("output_item.added", &Value::Null, json!({"output_index": index, "item": empty}));
            send("content_part.added", &place, json!({"part": part("")}));
            fragments(text)
                .for_each(|delta| send("output_text.delta", &place, json!({"delta": delta, "logprobs": []})));
            send("output_text.done", &place, json!({"text": text, "logprobs": []}));
            send("content_part.done", &place, json!({"part": part(text)}));
        }
        send("output_item.done", &Value::Null, json!({"output_index": index, "item": item}));
    }
    send(status(completion), &Value::Null, json!({"response": done}));
    let mut reply = stream_of(SSE, events);
    identify(reply.headers_mut(), completion.serial);
    reply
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
    let (serial, status) = (completion.serial, status(completion));
    let message = completion.text.iter().map(|text| {
        json!({"type": "message", "id": format!("msg_{serial:032x}"), "status": status, "role": "assistant", "content": [part(text)]})
    });
    let calls = completion.calls.iter().map(|call| {
        let (id, call_id) = (format!("fc_{}", call.id), format!("call_{}", call.id));
        json!({"type": "function_call", "id": id, "status": status, "call_id": call_id, "name": call.name, "arguments": call.arguments})
    });
    let (input, output) = (completion.input_tokens, completion.output_tokens);
    let mut body = shell(completion);
    body["status"] = status.into();
    body["incomplete_details"] = completion.cut_short.then(|| json!({"reason": "max_output_tokens"})).into();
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
    if completion.cut_short { "incomplete" } else { "completed" }
}

fn part(text: &str) -> Value {
    json!({"type": "output_text", "text": text, "annotations": [], "logprobs": []})
}
