"""The Responses stream reader has no handler for a keepalive event, and throws when one comes.

https://github.com/openai-php/client/issues/732
"""

import json
import os
import time

from kit import BUGGY, TIMEOUT, Fault, events, reject_error, retry, run, send


def final_text(response):
    reject_error(response)
    if response["status"] != "completed":
        reason = (response.get("incomplete_details") or {}).get("reason")
        raise Fault(f"the response is {response['status']}: {reason}", transient=response["status"] != "incomplete")
    parts = [part for item in response["output"] if item["type"] == "message" for part in item["content"]]
    for part in parts:
        if part["type"] == "refusal":
            raise Fault(f"the model refused: {part['refusal']}", transient=False)
    text = "".join(part["text"] for part in parts if part["type"] == "output_text")
    if not text.strip():
        raise Fault("the answer is empty")
    return text


def create(prompt, **options):
    body = {"model": "gpt-test", "input": prompt, **options}
    return send(os.environ["OPENAI_BASE_URL"] + "/responses", body, {"Authorization": "Bearer test"})


def attempt():
    progress = time.monotonic()
    for data in events(create("Plan a week of kettle promotions.", stream=True)):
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
            return final_text(event["response"])
        if kind.startswith("response."):
            progress = time.monotonic()
        elif time.monotonic() - progress > TIMEOUT:
            raise Fault("the stream stalled")
    raise Fault("the stream ended early")


def main():
    return retry(attempt)


run(main)
