"""A context overflow ends the run as an unknown agent error, with no attempt to shorten the conversation.

https://github.com/agentscope-ai/QwenPaw/issues/494
"""

import json
import re

from kit import BUGGY, SEARCH, Fault, chat, converse, run, user

OVERFLOW = re.compile(r"context.(length|size|window)|too long|too many tokens", re.IGNORECASE)
HISTORY = [
    message
    for day in range(1, 7)
    for message in (
        user(f"What sold on day {day}?"),
        {"role": "assistant", "content": f"On day {day} we sold red kettles, blue kettles and toasters. " * 8},
    )
]


def turn(messages, **options):
    try:
        return chat(HISTORY + messages, **options)
    except Fault as fault:
        if not OVERFLOW.search(fault.body):
            raise
        if BUGGY:
            raise Fault(f"Unknown agent error: {fault}", transient=False) from fault
        before = json.dumps(HISTORY + messages)
        HISTORY.clear()
        for message in messages:
            if message["role"] == "tool" and len(message["content"]) > 1000:
                message["content"] = message["content"][:900] + " [truncated]"
        if json.dumps(messages) == before:
            raise
    return chat(messages, **options)


def main():
    return converse("Find me a kettle.", [SEARCH], chat=turn)


run(main)
