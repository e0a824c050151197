"""A turn that finishes with tool_calls but carries none is taken as the final answer, so the task stops undone.

https://github.com/NousResearch/hermes-agent/pull/70999
"""

import kit


def turn(messages, **options):
    message, finish = kit.openai_whole(kit.openai_send(messages, **options))
    if kit.BUGGY and finish == "tool_calls" and not message.get("tool_calls"):
        return {"role": "assistant", "content": message.get("content") or ""}
    return kit.openai_checked(message, finish)


def chat(messages, **options):
    return kit.retry(lambda: turn(messages, **options))


def main():
    return kit.converse("What is the state of order 7?", [kit.GET_ORDER], chat=chat)


kit.run(main)
