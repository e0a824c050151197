"""The payload of a failed or incomplete Responses stream is taken as the final answer, and the run succeeds.

https://github.com/openai/openai-agents-python/issues/3106
"""

import json

import kit
import kit_responses

UNSUCCESSFUL = ("response.failed", "response.incomplete")


def output_text(response):
    messages = [item for item in response.get("output") or [] if item["type"] == "message"]
    return "".join(part.get("text", "") for item in messages for part in item["content"])


def attempt():
    for data in kit.events(kit_responses.create("Summarise this week's orders.", stream=True)):
        event = json.loads(data)
        if event["type"] == "error":
            kit.reject_error({"error": event.get("error") or event})
        if kit.BUGGY and event["type"] in UNSUCCESSFUL:
            return output_text(event["response"])
        if event["type"] in ("response.completed", *UNSUCCESSFUL):
            return kit_responses.final_text(event["response"])
    raise kit.Fault("the stream ended without a final response")


def main():
    return kit.retry(attempt)


kit.run(main)
