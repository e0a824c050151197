"""Structured output cut off by the token limit goes to the JSON parser, and the run dies with a parsing error.

https://github.com/langchain-ai/langchain-ibm/issues/63
"""

import json

from kit import BUGGY, Fault, openai_checked, openai_send, openai_whole, retry, run, schema, text_of, user

SHAPE = {**schema(plan="string"), "additionalProperties": False}
FORMAT = {"type": "json_schema", "json_schema": {"name": "output", "strict": True, "schema": SHAPE}}


def parsed(text):
    value = json.loads(text)
    if not isinstance(value["plan"], str):
        raise Fault("the answer does not fit the schema")
    return json.dumps(value, ensure_ascii=False)


class OutputParsingFailure(Exception):
    pass


def main():
    budget = 500

    def attempt():
        nonlocal budget
        reply = openai_send([user("Draw up a sales plan, as JSON.")], response_format=FORMAT, max_tokens=budget)
        message, finish = openai_whole(reply)
        if finish == "length":
            if BUGGY:
                try:
                    return parsed(message.get("content") or "")
                except ValueError as error:
                    raise OutputParsingFailure(f"the output is not valid JSON: {error}") from error
            budget *= 2
            raise Fault("the answer was cut off by the token limit", transient=budget <= 1000)
        return parsed(text_of(openai_checked(message, finish)))

    return retry(attempt)


run(main)
