"""A response that spent its output tokens on reasoning alone is taken as a final failure instead of being continued.

https://github.com/digitallyinduced/haskell-agent/pull/642
"""

import os

import kit

PROMPT = "Work out the cheapest way to ship three parcels."
CONTINUATIONS = 2


def sample(previous):
    """The answer, or else the id of a response that has only reasoned so far."""
    body = {"model": "gpt-test", "input": [kit.user(PROMPT)]}
    if previous:
        body.update(previous_response_id=previous, input=[kit.user(f"Go on with the task: {PROMPT}")])
    url = os.environ["OPENAI_BASE_URL"] + "/responses"
    response = kit.read_json(kit.send(url, body, {"Authorization": "Bearer test"}))
    kit.reject_error(response)
    kinds = {item["type"] for item in response["output"]}
    if response["status"] == "incomplete":
        reason = (response.get("incomplete_details") or {}).get("reason")
        if not kit.BUGGY and reason == "max_output_tokens" and kinds == {"reasoning"}:
            return None, response["id"]
        raise kit.Fault(f"the turn is incomplete: {reason}", transient=False)
    if response["status"] != "completed":
        raise kit.Fault(f"the response did not finish: {response['status']}")
    if "function_call" in kinds:
        raise kit.Fault("the model called a tool that was not offered")
    parts = [part for item in response["output"] if item["type"] == "message" for part in item["content"]]
    for part in parts:
        if part["type"] == "refusal":
            raise kit.Fault(f"the model refused: {part['refusal']}", transient=False)
    text = "".join(part["text"] for part in parts if part["type"] == "output_text")
    if not text.strip():
        raise kit.Fault("the answer is empty")
    return text, None


def main():
    previous = None
    for _ in range(1 + CONTINUATIONS):
        text, previous = kit.retry(lambda previous=previous: sample(previous))
        if text:
            return text
    raise kit.Fault("the model keeps spending its output token limit on reasoning")


kit.run(main)
