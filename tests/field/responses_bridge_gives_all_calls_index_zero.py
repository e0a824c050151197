"""The bridge from Responses to chat chunks gives every tool call index 0, so parallel calls merge into invalid JSON.

https://github.com/mcowger/plexus/issues/691
"""

import json
from collections.abc import Iterator

import kit
import kit_responses


def add_task(arguments: dict) -> str:
    return f"Added the task {arguments['title']}."


ADD_TASK = kit.Tool("add_task", "Add a task to the list.", kit.schema(title="string"), add_task)


def as_input(messages: list[dict]) -> list[dict]:
    items = []
    for message in messages:
        if message["role"] == "tool":
            call_id = message["tool_call_id"]
            items.append({"type": "function_call_output", "call_id": call_id, "output": message["content"]})
            continue
        if message["content"]:
            items.append({"role": message["role"], "content": message["content"]})
        for call in message.get("tool_calls", []):
            items.append({"type": "function_call", "call_id": call["id"], **call["function"]})
    return items


def chunk(delta: dict, finish: str | None = None) -> str:
    return json.dumps({"choices": [{"delta": delta, "finish_reason": finish}]})


def call_chunk(event: dict, **part: object) -> str:
    index = 0 if kit.BUGGY else event["output_index"]
    return chunk({"tool_calls": [{"index": index, **part}]})


def as_chunks(stream: Iterator[str]) -> Iterator[str]:
    """Translates the events of the Responses API into chat completion chunks."""
    finish = "stop"
    for data in stream:
        event = json.loads(data)
        kit.reject_error(event)
        kind = event["type"]
        if kind == "error":
            kit.reject_error({"error": event})
        elif kind == "response.output_text.delta":
            yield chunk({"content": event["delta"]})
        elif kind == "response.refusal.delta":
            yield chunk({"refusal": event["delta"]})
        elif kind == "response.output_item.added" and event["item"]["type"] == "function_call":
            finish = "tool_calls"
            yield call_chunk(event, id=event["item"].get("call_id"), function={"name": event["item"]["name"]})
        elif kind == "response.output_item.done" and event["item"]["type"] == "function_call":
            yield call_chunk(event, function={"arguments": event["item"]["arguments"]})
        elif kind in ("response.completed", "response.incomplete", "response.failed"):
            if event["response"]["status"] != "completed":
                # This raises the reason why the response is not complete.
                kit_responses.final_text(event["response"])
            yield chunk({}, finish)
            return


def bridge_once(messages: list[dict], tools: list[dict]) -> dict:
    offers = [{"type": "function", **tool["function"]} for tool in tools]
    reply = kit_responses.create(as_input(messages), stream=True, tools=offers)
    message, finish = kit.openai_assemble(as_chunks(kit.events(reply)))
    return kit.openai_checked(message, finish)


def bridge(messages: list[dict], tools: list[dict]) -> dict:
    return kit.retry(lambda: bridge_once(messages, tools))


def main() -> str:
    return kit.converse("Add three tasks to my list.", [ADD_TASK], chat=bridge)


kit.run(main)
