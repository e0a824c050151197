"""Structured output that the token limit cut short is reported as a missing field, not as truncated.

https://github.com/langchain-ai/langchain/pull/30936
"""

import contextlib
import json

from kit import BUGGY, Fault, openai_checked, openai_send, openai_whole, retry, run, schema, text_of, user

FIELDS = ("title", "summary")
SHAPE = {**schema(title="string", summary="string"), "additionalProperties": False}
FORMAT = {"type": "json_schema", "json_schema": {"name": "review", "strict": True, "schema": SHAPE}}


def parse_partial(text):
    """The members of a JSON object that arrived whole."""
    for end in range(len(text), 0, -1):
        with contextlib.suppress(ValueError):
            return dict(json.loads(text[:end].rstrip().removesuffix("}") + "}"))
    return {}


def attempt():
    message, finish = openai_whole(openai_send([user("Review the red kettle.")], response_format=FORMAT))
    if BUGGY and finish == "length":
        review = parse_partial(message.get("content") or "")
    else:
        if finish == "length":
            raise Fault("the output was truncated by max_tokens: raise the limit", transient=False)
        text = text_of(openai_checked(message, finish))
        review, _ = json.JSONDecoder().raw_decode(text, text.index("{"))
    for field in FIELDS:
        if not isinstance(review.get(field), str):
            raise Fault(f"validation error for Review: field required: {field}", transient=finish != "length")
    return json.dumps(review)


def main():
    return retry(attempt)


run(main)
