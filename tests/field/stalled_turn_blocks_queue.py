"""A turn has no time limit, so one silent model request holds the session and every queued message for ever."""

import math
import sys

from kit import (
    BUGGY,
    TIMEOUT,
    Fault,
    anthropic_assemble,
    anthropic_checked,
    anthropic_send,
    events,
    retry,
    run,
    user,
)

QUEUE = ("Write a short report on this week's orders.", "Which order needs attention first?")


def prompt_once(messages):
    reply = anthropic_send(messages, timeout=None if BUGGY else TIMEOUT, stream=True)
    return anthropic_checked(*anthropic_assemble(events(reply, patience=math.inf if BUGGY else TIMEOUT)))


def turn(history, text):
    answer = retry(lambda: prompt_once([*history, user(text)]))
    history += [user(text), {"role": "assistant", "content": answer}]
    return answer


def main():
    history = []
    failed = 0
    for text in QUEUE:
        try:
            print(turn(history, text), flush=True)
        except Fault as fault:
            failed += 1
            print(f"the turn failed: {fault}", file=sys.stderr)
            if not fault.transient:
                raise
    if failed:
        raise Fault(f"{failed} of {len(QUEUE)} messages got no answer")


run(main)
