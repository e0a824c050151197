"""A full context is recognised by a few phrases, so one gateway's wording ends the run instead of trimming history."""

import sys

from kit import BUGGY, Fault, chat_once, retry, run, text_of, user

SIGNS = ["context_length_exceeded", "model's maximum context length", "prompt is too long", "exceed context limit"]
if not BUGGY:
    SIGNS.append("reduce the length of either one")


def earlier_turns():
    turns = []
    for number in range(1, 9):
        turns.append(user(f"What became of order {number}?"))
        turns.append({"role": "assistant", "content": f"Order {number} was packed and sent on time. " * 10})
    return turns


def is_overflow(fault):
    return any(sign in fault.body.lower() for sign in SIGNS)


def step(messages):
    return retry(lambda: text_of(chat_once(messages)), lambda fault: fault.transient and not is_overflow(fault))


def main():
    history = earlier_turns()
    while True:
        try:
            return step([*history, user("Sum up the latest orders.")])
        except Fault as fault:
            if not history or not is_overflow(fault):
                raise
        exchanges_kept = len(history) // 4
        history = history[len(history) - 2 * exchanges_kept :]
        print("the context is full: dropped the older half of the history", file=sys.stderr)


run(main)
