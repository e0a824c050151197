"""A response.failed event with no error object is captured as the final response, and the turn closes with end_turn.

https://github.com/weave-os/router/pull/331
"""

import json

import kit
import kit_responses


def translate(prompt):
    """A Responses stream, as an Anthropic-style text and stop reason."""
    text = ""
    for data in kit.events(kit_responses.create(prompt, stream=True)):
        event = json.loads(data)
        kit.reject_error(event)
        if event["type"] == "error":
            kit.reject_error({"error": event})
        elif event["type"] == "response.output_text.delta":
            text += event["delta"]
        elif event["type"] == "response.failed" and kit.BUGGY:
            kit.reject_error(event["response"])
            return text, "end_turn"
        elif event["type"] in ("response.completed", "response.incomplete", "response.failed"):
            return kit_responses.final_text(event["response"]), "end_turn"
    raise kit.Fault("the stream ended without a terminal event")


def main():
    text, stop = kit.retry(lambda: translate("Explain what a router does."))
    return f"{text}\n[{stop}]"


kit.run(main)
