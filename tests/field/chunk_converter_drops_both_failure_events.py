"""The stream converter drops response.failed and error events, so the text so far is returned as a complete answer.

https://github.com/langchain-ai/langchain/issues/39039
"""

import json

import kit
import kit_responses


def chunks(reply):
    dropped = False
    for data in kit.events(reply):
        if data == "[DONE]":
            break
        event = json.loads(data)
        kind = event["type"]
        # The SDK underneath raises on its own for an event with a top-level error object.
        kit.reject_error(event)
        if kind == "response.output_text.delta":
            yield event["delta"]
        elif kit.BUGGY and kind in ("response.failed", "error"):
            dropped = True
        elif kind == "error":
            kit.reject_error({"error": event})
        elif kind in ("response.completed", "response.incomplete", "response.failed"):
            kit_responses.final_text(event["response"])
            return
    if not dropped:
        raise kit.Fault("the stream ended before the response did")


def main():
    return kit.retry(lambda: "".join(chunks(kit_responses.create("Explain how a thermostat works.", stream=True))))


kit.run(main)
