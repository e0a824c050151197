"""Tool calls are skipped without a word when their message has the stop reason of a finished turn.

https://github.com/ogx-ai/ogx-client-python/issues/206
"""

import kit


def chat_once(messages: list[dict], options: dict) -> dict:
    reply = kit.openai_send(messages, **options)
    message, finish = kit.openai_assemble(kit.events(reply))
    message = kit.openai_checked(message, finish)
    if kit.BUGGY and finish == "stop":
        return {"role": "assistant", "content": message["content"]}
    return message


def chat(messages: list[dict], **options: object) -> dict:
    return kit.retry(lambda: chat_once(messages, options))


def main() -> str:
    return kit.converse("What is the state of order 7?", [kit.GET_ORDER], chat, stream=True)


kit.run(main)
