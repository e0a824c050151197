"""Tokens held back to look for the end marker are never flushed if it does not come, so the answer loses its tail.

https://github.com/stanfordnlp/dspy/pull/8890
"""

import re

import kit

START = "[[ ## answer ## ]]"
END = "[[ ## completed ## ]]"
HELD_TOKENS = 10


def listen(tokens: list[str]) -> str:
    """What the listener passes on to the reader."""
    shown = ""
    held: list[str] = []
    for token in tokens:
        held.append(token)
        before, marker, _ = "".join(held).partition(END)
        if marker:
            return shown + before
        if len(held) > HELD_TOKENS:
            shown += held.pop(0)
    if kit.BUGGY:
        return shown
    return shown + "".join(held)


def answer_field() -> str:
    prompt = f"When does my kettle arrive? Begin with {START} and end with {END}."
    text = kit.text_of(kit.chat_once([kit.user(prompt)], stream=True))
    field = text.partition(START)[2]
    if not field.partition(END)[0].strip():
        raise kit.Fault("the reply has no answer field")
    return field


def main() -> str:
    tokens = re.findall(r"\s*\S+", kit.retry(answer_field))
    return listen(tokens).strip()


kit.run(main)
