"""A Responses stream that closes after showing text is replayed, so the live answer starts over after the fragment.

https://github.com/NousResearch/hermes-agent/pull/99241
"""

import json

import kit
import kit_responses

shown = []


def attempt():
    for data in kit.events(kit_responses.create("Explain how refunds work.", stream=True)):
        event = json.loads(data)
        kit.reject_error(event)
        if event["type"] == "response.output_text.delta":
            shown.append(event["delta"])
            print(event["delta"], end="", flush=True)
        elif event["type"] == "error":
            kit.reject_error({"error": event})
        elif event["type"] in ("response.completed", "response.incomplete", "response.failed"):
            return kit_responses.final_text(event["response"])
    raise kit.Fault("the stream closed before the response was complete")


def main():
    try:
        text = kit.retry(attempt, lambda fault: fault.transient and (kit.BUGGY or not any(shown)))
    except kit.Fault as fault:
        if any(shown):
            print()
            raise kit.Fault(f"the answer above is incomplete: {fault}", transient=False) from fault
        raise
    return "" if any(shown) else text


kit.run(main)
