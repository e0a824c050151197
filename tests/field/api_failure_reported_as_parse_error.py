"""The labeller turns any failed model call into an empty generation, which is then recorded as output that could not be
parsed.

https://github.com/refuel-ai/autolabel/issues/133
"""

import json
import sys

import kit

SCHEMA = {**kit.schema(label="string"), "additionalProperties": False}
FORMAT = {"type": "json_schema", "json_schema": {"name": "label", "schema": SCHEMA, "strict": True}}


def generate(prompt):
    try:
        return kit.ask(prompt, response_format=FORMAT)
    except kit.Fault as fault:
        if not kit.BUGGY:
            raise
        print(f"log: generation gave nothing: {fault}", file=sys.stderr)
        return ""


def parse(text):
    """The label, or None if the text holds none."""
    try:
        label = json.loads(text[text.index("{") : text.rindex("}") + 1])["label"]
    except (ValueError, KeyError):
        return None
    return label if isinstance(label, str) and label.strip() else None


def main():
    for _ in range(2):
        text = generate("Label the sentiment, as JSON: the parcel came early.")
        if label := parse(text):
            return f"label: {label}"
        if not text:
            break
    raise kit.Fault("the output is not valid JSON: raise the token limit or use a model that follows the format")


kit.run(main)
