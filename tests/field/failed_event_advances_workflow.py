"""A failed-response event is read as an update without content, so the workflow moves on and ends as completed.

https://github.com/microsoft/agent-framework/pull/7497
"""

import json
import os

import kit


def invoke(prompt):
    body = {"model": "gpt-test", "input": prompt, "stream": True}
    reply = kit.send(os.environ["OPENAI_BASE_URL"] + "/responses", body, {"Authorization": "Bearer test"})
    text = ""
    for data in kit.events(reply):
        event = json.loads(data)
        kit.reject_error(event)
        kind = event["type"]
        if kind == "response.output_text.delta":
            text += event["delta"]
        elif kind == "response.failed":
            if kit.BUGGY:
                return text
            kit.reject_error(event["response"])
            raise kit.Fault("the response failed")
        elif kind == "error":
            kit.reject_error({"error": event})
        elif kind in ("response.incomplete", "response.refusal.delta"):
            raise kit.Fault(f"the model gave no full answer: {data[:300]}", transient=False)
        elif kind == "response.completed":
            if not text.strip():
                raise kit.Fault("the answer is empty")
            return text
    raise kit.Fault("the stream ended early")


def main():
    draft = kit.retry(lambda: invoke("Draft a notice that deliveries are late."))
    final = kit.retry(lambda: invoke(f"Polish this notice: {draft}"))
    return f"workflow completed: {final}"


kit.run(main)
