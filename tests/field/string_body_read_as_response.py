"""A Responses reply whose body is a plain string is used as an object, and fails with an opaque attribute error.

https://github.com/microsoft/agent-framework/issues/6235
"""

import json

import kit_responses
from kit import BUGGY, Fault, read_text, retry, run, schema

SHAPE = {**schema(title="string", summary="string"), "additionalProperties": False}
FORMAT = {"format": {"type": "json_schema", "name": "review", "strict": True, "schema": SHAPE}}


def parsed(reply):
    """Like the SDK, hands back the text of a body that neither is JSON nor claims to be."""
    body = read_text(reply)
    try:
        return json.loads(body)
    except ValueError:
        if "json" in reply.headers.get("Content-Type", ""):
            raise
        return body


def attempt():
    response = parsed(kit_responses.create("Review the red kettle.", text=FORMAT))
    if isinstance(response, str):
        if not BUGGY:
            raise Fault(f"the provider sent text, not an OpenAI response object: {response[:200]!r}")
        try:
            return response.output
        except AttributeError as error:
            raise Fault(f"service failed to complete the prompt: {error}", transient=False) from error
    text = kit_responses.final_text(response)
    review, _ = json.JSONDecoder().raw_decode(text, text.index("{"))
    if not all(isinstance(review.get(field), str) for field in SHAPE["required"]):
        raise Fault("the answer does not fit the schema")
    return json.dumps(review)


def main():
    return retry(attempt)


run(main)
