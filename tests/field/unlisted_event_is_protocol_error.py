"""Any Responses event outside a fixed list, even response.incomplete or a reasoning event, is a protocol error.

https://github.com/bitrouter/bitrouter/pull/432
"""

import json
import os
import time

from kit import BUGGY, TIMEOUT, Fault, events, reject_error, retry, run, send

KNOWN = {
    "response.created",
    "response.in_progress",
    "response.output_item.added",
    "response.output_item.done",
    "response.content_part.added",
    "response.content_part.done",
    "response.output_text.delta",
    "response.output_text.done",
    "response.refusal.delta",
    "response.refusal.done",
    "response.function_call_arguments.delta",
    "response.function_call_arguments.done",
    "response.completed",
    "response.failed",
}


def final_text(response):
    reject_error(response)
    if response["status"] != "completed":
        reason = (response.get("incomplete_details") or {}).get("reason")
        raise Fault(f"the response is {response['status']}: {reason}", transient=response["status"] != "incomplete")
    parts = [part for item in response["output"] if item["type"] == "message" for part in item["content"]]
    for part in parts:
        if part["type"] == "refusal":
            raise Fault(f"the model refused: {part['refusal']}", transient=False)
    text = "".join(part["text"] for part in parts if part["type"] == "output_text")
    if not text.strip():
        raise Fault("the answer is empty")
    return text


def create(prompt, **options):
    body = {"model": "gpt-test", "input": prompt, **options}
    return send(os.environ["OPENAI_BASE_URL"] + "/responses", body, {"Authorization": "Bearer test"})


def attempt():
    progress = time.monotonic()
    for data in events(create("Compare steel and glass kettles.", stream=True)):
        if data == "[DONE]":
            break
        event = json.loads(data)
        reject_error(event)
        kind = event["type"]
        if kind == "error":
            reject_error({"error": event})
        if BUGGY and kind not in KNOWN:
            raise Fault(f"stream protocol error: unknown variant {kind}", transient=False)
        if kind in ("response.completed", "response.incomplete", "response.failed"):
            return final_text(event["response"])
        if kind.startswith("response."):
            progress = time.monotonic()
        elif time.monotonic() - progress > TIMEOUT:
            raise Fault("the stream stalled")
    raise Fault("the stream ended early")


def main():
    return retry(attempt)


run(main)
