"""The `response.incomplete` event is dropped, so the text so far is returned as if it were the whole answer.

https://github.com/langchain-ai/langchain/issues/33840
"""

import json
import os

from kit import BUGGY, Fault, events, reject_error, retry, run, send, user


def attempt():
    body = {"model": "gpt-test", "input": [user("Compare our two kettles.")], "stream": True}
    reply = send(os.environ["OPENAI_BASE_URL"] + "/responses", body, {"Authorization": "Bearer test"})
    text = refusal = ""
    for data in events(reply):
        event = json.loads(data)
        reject_error(event)
        match event["type"]:
            case "response.output_text.delta":
                text += event["delta"]
            case "response.refusal.delta":
                refusal += event["delta"]
            case "response.completed":
                if refusal:
                    raise Fault(f"the model refused: {refusal}", transient=False)
                if not text.strip():
                    raise Fault("the answer is empty")
                return text
            case "response.incomplete":
                if BUGGY:
                    return text
                raise Fault(f"the answer is incomplete: {event['response'].get('incomplete_details')}", transient=False)
            case "response.failed":
                reject_error(event["response"])
                raise Fault("the response failed")
            case "error":
                reject_error({"error": event})
    raise Fault("the connection closed before the response finished")


def main():
    return retry(attempt)


run(main)
