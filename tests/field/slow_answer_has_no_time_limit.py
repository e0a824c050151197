"""No timer runs on a model request, so the agent keeps waiting however long the answer takes.

https://github.com/n-r-w/pi-agent-suite/pull/51
"""

import math

import kit


def unlimited(messages, **options):
    limit, kit.LONGEST_REPLY = kit.LONGEST_REPLY, math.inf
    try:
        reply = kit.openai_send(messages, timeout=None, **options)
        return kit.openai_checked(*kit.openai_assemble(kit.events(reply, patience=math.inf)))
    finally:
        kit.LONGEST_REPLY = limit


def chat(messages, **options):
    once = unlimited if kit.BUGGY else kit.chat_once
    return kit.retry(lambda: once(messages, **options))


def main():
    return kit.converse("What is the state of order 7?", [kit.GET_ORDER], chat=chat, stream=True)


kit.run(main)
