"""An empty or null model reply raises an error that the agent loop does not catch, so the application crashes.

https://github.com/aj47/SpeakMCP/pull/211
"""

import kit


def turn(messages, **options):
    message, finish = kit.openai_whole(kit.openai_send(messages, **options))
    if kit.BUGGY and finish == "stop" and not message.get("tool_calls") and not (message.get("content") or "").strip():
        raise RuntimeError("the model sent no text")
    return kit.openai_checked(message, finish)


def chat(messages, **options):
    return kit.retry(lambda: turn(messages, **options))


def main():
    return kit.converse("What state is order 7 in?", [kit.GET_ORDER], chat=chat)


kit.run(main)
