"""A stream that ends cleanly with neither a finish reason nor [DONE] is taken for a completed turn.

https://github.com/deeplethe/utopia/pull/768
"""

import kit


def once(messages, **options):
    stream = []
    for data in kit.events(kit.openai_send(messages, stream=True, **options)):
        stream.append(data)
        if data == "[DONE]":
            break
    message, finish = kit.openai_assemble(stream)
    if kit.BUGGY and finish is None and "[DONE]" not in stream:
        finish = "tool_calls" if message.get("tool_calls") else "stop"
    return kit.openai_checked(message, finish)


def chat(messages, **options):
    return kit.retry(lambda: once(messages, **options))


def main():
    return kit.converse("Which kettles do we sell?", [kit.SEARCH], chat)


kit.run(main)
