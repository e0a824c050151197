"""The Responses client never reads the status, so an incomplete or failed response becomes a cut or empty completion.

https://github.com/experientiallabs/experiential/pull/46
"""

import os

import kit


def once():
    body = {"model": "gpt-test", "input": "Judge this answer: kettles boil water.", "max_output_tokens": 512}
    url = os.environ["OPENAI_BASE_URL"] + "/responses"
    response = kit.read_json(kit.send(url, body, {"Authorization": "Bearer test"}))
    parts = [part for item in response.get("output") or [] if item["type"] == "message" for part in item["content"]]
    text = "".join(part["text"] for part in parts if part["type"] == "output_text")
    status = response.get("status")
    if kit.BUGGY and status in ("incomplete", "failed"):
        return text
    kit.reject_error(response)
    if status != "completed":
        details = response.get("incomplete_details")
        raise kit.Fault(f"the response is {status}: {details}", transient=status != "incomplete")
    if refusals := [part["refusal"] for part in parts if part["type"] == "refusal"]:
        raise kit.Fault(f"the model refused: {refusals[0]}", transient=False)
    if not text.strip():
        raise kit.Fault("the answer is empty")
    return text


def main():
    return kit.retry(once)


kit.run(main)
