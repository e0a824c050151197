"""Valid JSON inside a Markdown fence aborts the ingestion, with an error that does not quote what the model said.

https://github.com/Muhanad-husn/axial/issues/72
"""

import contextlib
import json
import re

import kit

PROMPT = 'Tag this passage. Reply with JSON like {"tags": ["..."]} and no fences: States are formed in waves of war.'
FENCE = re.compile(r"```(?:json)?\s*(.*?)\s*```", re.DOTALL | re.IGNORECASE)


def parse_strictly(text: str) -> object:
    try:
        return json.loads(text)
    except ValueError as error:
        raise kit.Fault(f"model response was not valid JSON: {error}", transient=False) from error


def parse_leniently(text: str) -> object:
    fenced = FENCE.search(text)
    inner = fenced[1] if fenced else text[text.find("{") : text.rfind("}") + 1]
    for candidate in (text, inner):
        with contextlib.suppress(ValueError):
            return json.loads(candidate)
    raise kit.Fault(f"model response was not valid JSON: {text[:300]!r}")


def tag() -> list[str]:
    text = kit.text_of(kit.chat_once([kit.user(PROMPT)]))
    parsed = parse_strictly(text) if kit.BUGGY else parse_leniently(text)
    tags = parsed["tags"]
    if not isinstance(tags, list) or not tags or not all(isinstance(each, str) for each in tags):
        raise kit.Fault(f"model response has no list of tags: {text[:300]!r}")
    return tags


def main() -> str:
    return json.dumps({"tags": kit.retry(tag)})


kit.run(main)
