"""The relay does not track terminal Responses events, so a stream that closes early is passed on as partial output with
no explicit failure.

https://github.com/decolua/9router/pull/1648
"""

import json

import kit
import kit_responses

TERMINAL = ("response.completed", "response.incomplete", "response.failed", "error")


def relay(prompt):
    for data in kit.events(kit_responses.create(prompt, stream=True)):
        if data == "[DONE]":
            break
        event = json.loads(data)
        kit.reject_error(event)
        yield event
        if event["type"] in TERMINAL:
            return
    if not kit.BUGGY:
        error = {"code": "stream_disconnected", "message": "the stream closed before response.completed"}
        yield {"type": "response.failed", "response": {"status": "failed", "error": error}}


def consume(prompt):
    text = ""
    for event in relay(prompt):
        if event["type"] == "response.output_text.delta":
            text += event["delta"]
        elif event["type"] == "error":
            kit.reject_error({"error": event})
        elif event["type"] in TERMINAL:
            return kit_responses.final_text(event["response"])
    return text


def main():
    return kit.retry(lambda: consume("Describe how orders are shipped."))


kit.run(main)
