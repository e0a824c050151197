"""Requests that require a tool call bypass the retry policy, so one passing overload interrupts the run.

https://github.com/respawn-llc/kent/pull/764
"""

import kit


def chat(messages, **options):
    if len(messages) > 1:
        return kit.chat(messages, **options)
    request = kit.chat_once if kit.BUGGY else kit.chat
    return request(messages, tool_choice="required", **options)


def main():
    return kit.converse("What is the state of order 7?", [kit.GET_ORDER], chat=chat, stream=True)


kit.run(main)
