"""The agent takes for granted that a finished turn has text, and crashes when the model returns none.

https://github.com/aj47/SpeakMCP/issues/171
"""

import kit


def once(messages, **options):
    message, finish = kit.openai_whole(kit.openai_send(messages, **options))
    if kit.BUGGY and finish == "stop" and not message.get("tool_calls") and not message.get("refusal"):
        return message
    return kit.openai_checked(message, finish)


def chat(messages, **options):
    return kit.retry(lambda: once(messages, **options))


def main():
    lines = kit.converse("What is the state of order 7?", [kit.GET_ORDER], chat).strip().splitlines()
    headline = lines[0]
    return "\n".join([headline, *lines[1:]])


kit.run(main)
