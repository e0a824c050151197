"""A streamed model request gets one attempt, so a passing failure ends the whole turn with an error.

https://github.com/yiichuan/oddeNova/pull/200
"""

import kit


def chat(messages, **options):
    return kit.retry(lambda: kit.chat_once(messages, **options), attempts=1 if kit.BUGGY else 3)


def main():
    return kit.converse("What is the state of order 7?", [kit.GET_ORDER], chat=chat, stream=True)


kit.run(main)
