"""A failure event raises only if it has a top-level error or message, so one without them is passed over in silence.

https://github.com/Zoo-Code-Org/Zoo-Code/pull/318
"""

import json

import kit
import kit_responses

FAILURES = ("error", "response.error", "response.failed")


def handle_failure(event):
    kit.reject_error(event)
    if event.get("message"):
        kit.reject_error({"error": event})
    if not kit.BUGGY:
        kit.reject_error(event.get("response") or {})
        raise kit.Fault(f"the stream sent {event['type']} with no details")


def stream(prompt):
    text = ""
    last = None
    for data in kit.events(kit_responses.create(prompt, stream=True)):
        event = json.loads(data)
        last = event["type"]
        if last in FAILURES:
            handle_failure(event)
        elif last == "response.output_text.delta":
            text += event["delta"]
        elif last in ("response.completed", "response.incomplete"):
            return kit_responses.final_text(event["response"])
    if last not in FAILURES:
        raise kit.Fault("the stream ended without a terminal event")
    return text


def main():
    return kit.retry(lambda: stream("Suggest a name for a function that parses dates."))


kit.run(main)
