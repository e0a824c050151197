"""What a response.incomplete event says is thrown away, so a cut-off streamed answer looks like a whole one.

https://github.com/langchain-ai/langchain/pull/33871
"""

import json
import os

import kit


def once():
    body = {"model": "gpt-test", "input": "Explain how to descale a kettle.", "stream": True}
    reply = kit.send(os.environ["OPENAI_BASE_URL"] + "/responses", body, {"Authorization": "Bearer test"})
    text = ""
    for data in kit.events(reply):
        event = json.loads(data)
        kit.reject_error(event)
        kind = event["type"]
        if kind == "response.output_text.delta":
            text += event["delta"]
        elif kind == "response.refusal.done":
            raise kit.Fault(f"the model refused: {event['refusal']}", transient=False)
        elif kind == "error":
            kit.reject_error({"error": event})
        elif kind == "response.incomplete" and kit.BUGGY:
            return text
        elif kind in ("response.completed", "response.incomplete", "response.failed"):
            return checked(text, event["response"])
    raise kit.Fault("the stream ended before the response did")


def checked(text, response):
    kit.reject_error(response)
    if response["status"] != "completed":
        reason = f"the response is {response['status']}: {response.get('incomplete_details')}"
        raise kit.Fault(reason, transient=response["status"] != "incomplete")
    if not text.strip():
        raise kit.Fault("the answer is empty")
    return text


def main():
    return kit.retry(once)


kit.run(main)
