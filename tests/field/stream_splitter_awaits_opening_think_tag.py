"""The stream splitter looks only for an opening think tag, so it emits prefilled reasoning and </think> as text.

https://github.com/nbramia/LifeOS/pull/568
"""

import kit

OPEN = "<think>"
CLOSE = "</think>"


def starts_in_thought(text: str) -> bool:
    """Whether the server's template had opened the thought before the first token."""
    before, closer, _ = text.partition(CLOSE)
    return bool(closer) and OPEN not in before


def text_events(text: str) -> list[str]:
    in_think = False if kit.BUGGY else starts_in_thought(text)
    emitted = []
    while text:
        piece, _, text = text.partition(CLOSE if in_think else OPEN)
        if not in_think:
            emitted.append(piece)
        in_think = not in_think
    return emitted


def answer() -> str:
    message = kit.chat_once([kit.user("What is on my calendar today?")], stream=True)
    text = "".join(text_events(kit.text_of(message))).strip()
    if not text:
        raise kit.Fault("the reply has reasoning but no answer")
    return text


def main() -> str:
    return kit.retry(answer)


kit.run(main)
