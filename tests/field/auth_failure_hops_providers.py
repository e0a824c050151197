"""After an authentication or context failure the session hops blindly to unrelated providers instead of stopping."""

import re
import sys

from kit import (
    BUGGY,
    Fault,
    anthropic_checked,
    anthropic_send,
    anthropic_whole,
    chat_once,
    retry,
    run,
    text_of,
    user,
)

CHAIN = ["gpt-test", "claude-test", "claude-test-small"]
TOO_LONG = re.compile(r"context.length|context.window|too long", re.IGNORECASE)


def once(model, messages):
    if model.startswith("claude"):
        return anthropic_checked(*anthropic_whole(anthropic_send(messages, model=model)))
    return text_of(chat_once(messages, model=model))


def answer(messages):
    while True:
        try:
            return retry(lambda: once(CHAIN[0], messages))
        except Fault as fault:
            blocked = fault.status == 401 or TOO_LONG.search(fault.body)
            if blocked and not BUGGY:
                advice = "log in again" if fault.status == 401 else "compact the session"
                raise Fault(f"blocked on {CHAIN[0]}; {advice} and resume: {fault}", transient=False) from fault
            if len(CHAIN) == 1 or not (blocked or fault.transient):
                raise
            failed = CHAIN.pop(0)
            print(f"falling back from {failed} to {CHAIN[0]}: {fault}", file=sys.stderr)


def main():
    messages = []
    for prompt in ("Plan a kettle timer module.", "List the tests that it needs.", "Sum up the work."):
        messages.append(user(prompt))
        messages.append({"role": "assistant", "content": answer(messages)})
    return messages[-1]["content"]


run(main)
