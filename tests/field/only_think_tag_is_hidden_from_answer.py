"""Inline reasoning is removed only if it is in <think> tags, so reasoning in <thought> tags is shown as the answer.

https://github.com/tinyhumansai/openhuman/issues/6184
"""

import re

import kit

TAGS = "think" if kit.BUGGY else "think|thinking|thought|reasoning"
REASONING = re.compile(rf"<({TAGS})>.*?(?:</\1>|\Z)", re.DOTALL)
UNOPENED = re.compile(rf"\A.*</(?:{TAGS})>", re.DOTALL)


def visible_answer() -> str:
    text = kit.text_of(kit.chat_once([kit.user("What is two plus two?")], stream=True))
    text = REASONING.sub("", text)
    answer = UNOPENED.sub("", text).strip()
    if not answer:
        raise kit.Fault("the model sent reasoning but no answer")
    return answer


def main() -> str:
    return kit.retry(visible_answer)


kit.run(main)
