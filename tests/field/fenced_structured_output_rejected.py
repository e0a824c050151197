"""Structured output goes straight to the validator, so correct JSON inside a Markdown fence fails the query.

https://github.com/typedef-ai/fenic/issues/386
"""

import json
import re

import kit

SCHEMA = {**kit.schema(service="string", port="integer"), "additionalProperties": False}
FORMAT = {"type": "json_schema", "json_schema": {"name": "endpoint", "strict": True, "schema": SCHEMA}}


def once():
    prompt = kit.user("Extract the service and its port: the api listens on 8080.")
    text = kit.text_of(kit.chat_once([prompt], response_format=FORMAT))
    if not kit.BUGGY and (fenced := re.fullmatch(r"\s*```(?:json)?(.*)```\s*", text, re.DOTALL)):
        text = fenced[1]
    row = json.loads(text)
    if type(row["service"]) is not str or type(row["port"]) is not int:
        raise kit.Fault("the answer does not match the schema")
    return text.strip()


def main():
    return kit.retry(once)


kit.run(main)
