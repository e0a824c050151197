"""The structured output parser fails on good JSON that has a label such as `System:` in front of it.

https://github.com/FlowiseAI/Flowise/issues/1788
"""

import json
import re

from kit import BUGGY, Fault, chat_once, retry, run, text_of, user

KEYS = ("fieldsOfStudy", "researchSpecializations")
PROMPT = f"Suggest academic topics near ethics. Answer only with JSON that has the lists {' and '.join(KEYS)}."


def parse(text):
    if fenced := re.search(r"```(?:json)?(.*?)```", text, re.DOTALL):
        text = fenced[1]
    if BUGGY:
        return json.loads(text)
    return json.JSONDecoder().raw_decode(text, text.index("{"))[0]


def attempt():
    text = text_of(chat_once([user(PROMPT)]))
    try:
        topics = parse(text)
    except ValueError as error:
        raise Fault(f"Failed to parse. Text: {text[:200]!r}") from error
    if not all(isinstance(topics.get(key), list) for key in KEYS):
        raise Fault("the answer does not fit the schema")
    return json.dumps(topics)


def main():
    return retry(attempt)


run(main)
