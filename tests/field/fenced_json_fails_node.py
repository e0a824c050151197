"""Structured output that the model wraps in a Markdown code fence fails to parse, and the workflow stops.

https://github.com/coze-dev/coze-studio/issues/573
"""

import json
import re

from kit import BUGGY, Fault, chat_once, retry, run, schema, text_of, user

SHAPE = {**schema(prompt="string"), "additionalProperties": False}
FORMAT = {"type": "json_schema", "json_schema": {"name": "output", "strict": True, "schema": SHAPE}}


def parsed(text):
    value = json.loads(text)
    if not isinstance(value["prompt"], str):
        raise Fault("the answer does not fit the schema")
    return json.dumps(value, ensure_ascii=False)


def attempt():
    text = text_of(chat_once([user("Write a prompt for a picture of a scroll, as JSON.")], response_format=FORMAT))
    if fenced := re.search(r"^```(?:json)?\s*(.*?)\s*```\s*$", text, re.DOTALL | re.MULTILINE):
        if BUGGY:
            raise Fault("parsing the structured output failed, see the raw output", transient=False)
        text = fenced[1]
    return parsed(text)


def main():
    return retry(attempt)


run(main)
