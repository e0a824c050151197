"""Output that is not JSON raises a raw error rather than the parser's own, so the handler is missed and it crashes.

https://github.com/langchain-ai/langchain/pull/3044
"""

import json

from kit import BUGGY, Fault, ask, run

PROMPT = 'Review the red kettle. Answer only with JSON that has the strings "title" and "summary".'


class OutputParserError(Exception):
    pass


def parse(text):
    try:
        review, _ = json.JSONDecoder().raw_decode(text, text.index("{"))
    except ValueError as error:
        if BUGGY:
            raise
        raise OutputParserError(f"got invalid JSON: {error}") from error
    for field in ("title", "summary"):
        if not isinstance(review.get(field), str):
            raise OutputParserError(f"expected the key {field}")
    return review


def main():
    problem = None
    for _ in range(3):
        try:
            return json.dumps(parse(ask(PROMPT + (f" Last time: {problem}." if problem else ""))))
        except OutputParserError as error:
            problem = str(error)
    raise Fault(f"the model's output could not be parsed: {problem}")


run(main)
