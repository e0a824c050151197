"""A stream that ends cleanly without content ends the chat turn with nothing rendered and no error.

https://github.com/open-legal-products/mike/pull/379
"""

import kit


def stream_turn() -> str | None:
    reply = kit.openai_send([kit.user("What does an indemnity clause do?")], stream=True)
    message, finish = kit.openai_assemble(kit.events(reply))
    produced = message["content"].strip() or message.get("tool_calls") or message.get("refusal")
    if kit.BUGGY and finish == "stop" and not produced:
        return None
    return kit.text_of(kit.openai_checked(message, finish))


def main() -> str | None:
    return kit.retry(stream_turn)


kit.run(main)
