"""Any Responses event outside a fixed list, even response.incomplete or a reasoning event, is a protocol error.

https://github.com/bitrouter/bitrouter/pull/432
"""

import json
import time

import kit_responses
from kit import BUGGY, TIMEOUT, Fault, events, reject_error, retry, run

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


def attempt():
    progress = time.monotonic()
    for data in events(kit_responses.create("Compare steel and glass kettles.", stream=True)):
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
            return kit_responses.final_text(event["response"])
        if kind.startswith("response."):
            progress = time.monotonic()
        elif time.monotonic() - progress > TIMEOUT:
            raise Fault("the stream stalled")
    raise Fault("the stream ended early")


def main():
    return retry(attempt)


run(main)
