"""On response.failed the parser only clears the finish reason and discards the error, so the caller gets empty or
partial content and no cause.

https://github.com/ddutchie/cairn/pull/127
"""

import json

import kit
import kit_responses


def complete(prompt):
    text = ""
    for data in kit.events(kit_responses.create(prompt, stream=True)):
        event = json.loads(data)
        kit.reject_error(event)
        kind = event["type"]
        if kind == "response.output_text.delta":
            text += event["delta"]
        elif kind == "error":
            kit.reject_error({"error": event})
        elif kind == "response.failed" and kit.BUGGY:
            return text
        elif kind in ("response.completed", "response.incomplete", "response.failed"):
            return kit_responses.final_text(event["response"])
    raise kit.Fault("the stream ended before the response did")


def main():
    return kit.retry(lambda: complete("Tidy up my notes on the spring sale."))


kit.run(main)
