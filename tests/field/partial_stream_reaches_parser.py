"""An unfinished stream counts as a success, so its fragment goes to the JSON parser, which takes the blame.

https://github.com/Nigh/show-me-the-story/pull/109
"""

import json

import kit

SHAPE = {**kit.schema(title="string", summary="string"), "additionalProperties": False}
FORMAT = {"type": "json_schema", "json_schema": {"name": "outline", "strict": True, "schema": SHAPE}}


def parse(text):
    outline = json.loads(text)
    if not isinstance(outline, dict) or not all(isinstance(outline.get(key), str) for key in SHAPE["required"]):
        raise ValueError("a field is missing")
    return f"{outline['title']}: {outline['summary']}"


def attempt():
    reply = kit.openai_send([kit.user("Outline a short story, as JSON.")], stream=True, response_format=FORMAT)
    message, finish = kit.openai_assemble(kit.events(reply))
    unfinished = finish in (None, "length")
    text = kit.text_of(kit.openai_checked(message, "stop" if kit.BUGGY and unfinished else finish))
    try:
        return parse(text)
    except ValueError as error:
        raise kit.Fault(f"the outline could not be parsed: {error}", transient=not unfinished) from error


def main():
    return kit.retry(attempt)


kit.run(main)
