"""The Responses stream reader has no handler for a keepalive event, and throws when one comes.

https://github.com/openai-php/client/issues/732
"""

import json
import time

import kit_responses
from kit import BUGGY, TIMEOUT, Fault, events, reject_error, retry, run


def attempt():
    progress = time.monotonic()
    for data in events(kit_responses.create("Plan a week of kettle promotions.", stream=True)):
        if data == "[DONE]":
            break
        event = json.loads(data)
        reject_error(event)
        kind = event["type"]
        if kind == "error":
            reject_error({"error": event})
        if BUGGY and not kind.startswith("response."):
            raise RuntimeError(f"Unknown Responses streaming event: {kind}")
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
