"""A reply that only promises to use a tool, and calls none, is taken as the final answer.

https://github.com/zeroclaw-labs/zeroclaw/pull/2117
"""

import re

import kit

PROMISE = re.compile(
    r"\b(let me|i['’]ll|i will|i(['’]m| am) going to)( now| first| just)? "
    r"(check|look|call|fetch|search|use|run|get|try)\b",
    re.IGNORECASE,
)
NUDGE = "You announced an action but called no tool. Call it now, or give your final answer."


def defers(message):
    return not message.get("tool_calls") and PROMISE.search(message["content"])


def chat(messages, **options):
    message = kit.chat(messages, **options)
    if kit.BUGGY or not defers(message):
        return message
    messages.extend([message, kit.user(NUDGE)])
    message = kit.chat(messages, **options)
    if defers(message):
        raise kit.Fault("the model keeps promising to act and does not", transient=False)
    return message


def main():
    return kit.converse("What state is order 7 in?", [kit.GET_ORDER], chat=chat)


kit.run(main)
