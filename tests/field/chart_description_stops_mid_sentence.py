"""A chart description that ran into max_tokens is shown as it is, cut off in the middle of a sentence.

https://github.com/xability/maidr-legacy/issues/322
"""

import kit

PROMPT = "Describe this bar chart for a blind reader: Monday 3, Tuesday 8, Wednesday 5."


def describe() -> str:
    message, finish = kit.openai_whole(kit.openai_send([kit.user(PROMPT)], max_tokens=300))
    if kit.BUGGY and finish == "length":
        finish = "stop"
    return kit.text_of(kit.openai_checked(message, finish))


def main() -> str:
    return kit.retry(describe)


kit.run(main)
