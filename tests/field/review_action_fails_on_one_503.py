"""The review job does not try again when the model answers 503, so a brief outage fails it.

https://github.com/kxxt/chatgpt-action/pull/16
"""

import kit

DIFF = "-total = price\n+total = price * quantity"


def worth_repeating(fault):
    if kit.BUGGY and fault.status == 503:
        return False
    return fault.transient


def main():
    messages = [kit.user(f"Review this change:\n{DIFF}")]
    return kit.retry(lambda: kit.text_of(kit.chat_once(messages)), worth_repeating)


kit.run(main)
