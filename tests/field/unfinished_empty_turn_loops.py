"""An empty turn with no finish reason draws a warning, and then the loop sends the same messages again without end.

https://github.com/docker/docker-agent/pull/3327
"""

import sys

import kit


def once(messages, **options):
    """The turn, or None if it is empty and the loop goes round again."""
    message, finish = kit.openai_assemble(kit.events(kit.openai_send(messages, stream=True, **options)))
    if finish is None and not (message["content"].strip() or message.get("tool_calls") or message.get("refusal")):
        print("warning: the model returned an empty turn", file=sys.stderr)
        if kit.BUGGY:
            return None
    return kit.openai_checked(message, finish)


def chat(messages, **options):
    while True:
        if message := kit.retry(lambda: once(messages, **options)):
            return message


def main():
    return kit.converse("What is the state of order 7?", [kit.GET_ORDER], chat)


kit.run(main)
