"""Reasoning is stripped only if <think> is present, so reasoning that has just a closing tag ends up in the draft.

https://github.com/muse-collective-26/MiniMaxH3-Director-V1.2/issues/8
"""

import kit

PROMPT = "Describe a conference room in one sentence, as a prompt for a video model."


def draft() -> str:
    text = kit.text_of(kit.chat_once([kit.user(PROMPT)]))
    marker = "<think>" if kit.BUGGY else "</think>"
    if marker in text:
        text = text.split("</think>")[-1].strip()
    if not text or text.startswith("<think>"):
        raise kit.Fault("the model sent reasoning but no answer")
    return text


def main() -> str:
    return kit.retry(draft)


kit.run(main)
