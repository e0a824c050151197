"""The stream converter skips response.failed and error events, so a failed stream returns its partial text as success.

https://github.com/langchain-ai/langchain/pull/39701
"""

import json

import kit
import kit_responses


def convert(event):
    """The text that an event adds."""
    kind = event["type"]
    if kind == "response.output_text.delta":
        return event["delta"]
    if kind in ("response.completed", "response.incomplete"):
        kit_responses.final_text(event["response"])
    elif kind in ("response.failed", "error") and not kit.BUGGY:
        kit.reject_error({"error": event.get("response", {}).get("error") or event})
    return ""


def stream(prompt):
    text = ""
    for data in kit.events(kit_responses.create(prompt, stream=True)):
        event = json.loads(data)
        kit.reject_error(event)
        text += convert(event)
        if event["type"] == "response.completed":
            return kit_responses.final_text(event["response"])
        if event["type"] in ("response.failed", "error"):
            return text
    raise kit.Fault("the stream ended without a terminal event")


def main():
    return kit.retry(lambda: stream("Explain what a prompt template is."))


kit.run(main)
