"""A Responses stream that ends in `response.failed` raises nothing, and the text so far becomes the answer.

https://github.com/langchain-ai/langchain/pull/39041
"""

import json
import os

import kit


def completed(text, refusal):
    if refusal:
        raise kit.Fault(f"the model refused: {refusal}", transient=False)
    if not text.strip():
        raise kit.Fault("the answer is empty")
    return text


def attempt():
    body = {"model": "gpt-test", "input": [kit.user("Summarise our returns policy.")], "stream": True}
    reply = kit.send(os.environ["OPENAI_BASE_URL"] + "/responses", body, {"Authorization": "Bearer test"})
    text = ""
    refusal = ""
    for data in kit.events(reply):
        event = json.loads(data)
        kit.reject_error(event)
        match event["type"]:
            case "response.output_text.delta":
                text += event["delta"]
            case "response.refusal.delta":
                refusal += event["delta"]
            case "response.completed":
                return completed(text, refusal)
            case "response.incomplete":
                details = event["response"].get("incomplete_details")
                raise kit.Fault(f"the answer was cut off: {details}", transient=False)
            case "response.failed":
                if kit.BUGGY:
                    return text
                kit.reject_error(event["response"])
                raise kit.Fault("the response failed")
            case "error":
                kit.reject_error({"error": event})
    raise kit.Fault("the answer did not finish")


def main():
    return kit.retry(attempt)


kit.run(main)
