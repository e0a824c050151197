"""Sound plumbing for the agents that use OpenAI's Responses API."""

import os

from kit import Fault, reject_error, send


def create(prompt, **options):
    body = {"model": "gpt-test", "input": prompt, **options}
    return send(os.environ["OPENAI_BASE_URL"] + "/responses", body, {"Authorization": "Bearer test"})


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
