"""After a context-window error the history is kept whole, so that turn and every later one fail the same way.

https://github.com/block/buzz/pull/4946
"""

import re

import kit

OVERFLOW = re.compile(r"context.length|context.window|prompt is too long", re.IGNORECASE)
RECOVERIES = 3
NOTES = " ".join(f"Order {number} was one kettle, delivered on time." for number in range(1, 61))
PROMPTS = [f"Read these notes. {NOTES}", "Which orders were late?", "Draft a line for the weekly report."]


def say(messages):
    return kit.retry(lambda: kit.text_of(kit.chat_once(messages)))


def answer(history):
    """Answers the last message. On an overflow, a summary of less and less of the rest takes its place."""
    *earlier, prompt = history
    transcript = "\n".join(f"{each['role']}: {each['content']}" for each in earlier)
    for recovery in range(RECOVERIES + 1):
        try:
            if recovery:
                budget = len(transcript) >> recovery
                summary = say([kit.user(f"Summarise this conversation.\n{transcript[-budget:]}")])
                history[:] = [kit.user(f"So far: {summary[:budget]}\n\n{prompt['content']}")]
            return say(history)
        except kit.Fault as fault:
            overflow = fault.status == 400 and OVERFLOW.search(fault.body)
            if kit.BUGGY or not overflow or not earlier or recovery == RECOVERIES:
                raise


def main():
    history = []
    failures = []
    for prompt in PROMPTS:
        before = list(history)
        history.append(kit.user(prompt))
        try:
            text = answer(history)
        except kit.Fault as fault:
            if not before or not OVERFLOW.search(fault.body):
                raise
            history = before
            failures.append(str(fault))
            continue
        history.append({"role": "assistant", "content": text})
        print(text)
    if failures:
        raise kit.Fault("; ".join(failures))


kit.run(main)
