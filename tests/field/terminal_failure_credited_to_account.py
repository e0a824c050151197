"""The stream converter does not know response.failed or response.incomplete, so it hands on the 200 stream as a success
and never retries.

https://github.com/ndycode/codex-multi-auth/pull/617
"""

import json

import kit
import kit_responses


def convert(prompt):
    """Turns the stream into one reply, for a caller that did not ask for streaming."""
    deltas = []
    for data in kit.events(kit_responses.create(prompt, stream=True)):
        if data == "[DONE]":
            break
        event = json.loads(data)
        kit.reject_error(event)
        kind = event["type"]
        if kind == "error":
            kit.reject_error({"error": event})
        if kind == "response.output_text.delta":
            deltas.append(event["delta"])
        if kind == "response.completed":
            return kit_responses.final_text(event["response"])
        if kind in ("response.failed", "response.incomplete") and not kit.BUGGY:
            return kit_responses.final_text(event["response"])
    if kit.BUGGY:
        return "".join(deltas)
    raise kit.Fault("the stream has no final response")


def main():
    answer = kit.retry(lambda: convert("Write a commit message for the checkout fix."))
    return f"{answer}\n[account 1: success]"


kit.run(main)
