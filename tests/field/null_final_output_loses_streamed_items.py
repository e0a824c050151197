"""A Responses stream whose last event has a null output fails with a TypeError, although all its items had arrived.

https://github.com/NousResearch/hermes-agent/issues/11179
"""

import json
import os

import kit


def final_items(response, streamed):
    if kit.BUGGY:
        return list(response["output"]) or streamed
    return response.get("output") or streamed


def text_of(items):
    if any(item["type"] == "function_call" for item in items):
        raise kit.Fault("the model called a tool that was not offered")
    parts = [part for item in items if item["type"] == "message" for part in item["content"]]
    for part in parts:
        if part["type"] == "refusal":
            raise kit.Fault(f"the model refused: {part['refusal']}", transient=False)
    text = "".join(part["text"] for part in parts if part["type"] == "output_text")
    if not text.strip():
        raise kit.Fault("the answer is empty")
    return text


def respond(prompt):
    body = {"model": "gpt-test", "input": [kit.user(prompt)], "stream": True}
    reply = kit.send(os.environ["OPENAI_BASE_URL"] + "/responses", body, {"Authorization": "Bearer test"})
    streamed = []
    for data in kit.events(reply):
        event = json.loads(data)
        kit.reject_error(event)
        if event["type"] == "error":
            kit.reject_error({"error": event})
        elif event["type"] == "response.output_item.done":
            streamed.append(event["item"])
        elif event["type"] in ("response.completed", "response.incomplete", "response.failed"):
            response = event["response"]
            kit.reject_error(response)
            if event["type"] == "response.incomplete" or response.get("status") == "incomplete":
                raise kit.Fault(f"the answer was cut off: {response.get('incomplete_details')}", transient=False)
            if event["type"] == "response.failed" or response.get("status", "completed") != "completed":
                raise kit.Fault("the response failed")
            return text_of(final_items(response, streamed))
    raise kit.Fault("the stream ended before the response did")


def main():
    return kit.retry(lambda: respond("Draft a short note that tells a customer their parcel is on its way."))


kit.run(main)
