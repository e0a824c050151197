"""The model call is wrapped in a generic retry helper that waits 1, 2 and 4 seconds whatever Retry-After says.

https://github.com/mastra-ai/mastra/pull/19906
"""

import time

import kit

SHORTEST_DELAY = 1.0
FACTOR = 2


def on_failed_attempt(fault, attempt):
    delay = SHORTEST_DELAY * FACTOR**attempt
    if not kit.BUGGY:
        if fault.wait > kit.LONGEST_WAIT:
            raise kit.Fault(f"asked to wait {fault.wait:.0f} s: {fault}", transient=False)
        delay = max(delay, fault.wait)
    time.sleep(delay)


def chat(messages, **options):
    return kit.retry(lambda: kit.chat_once(messages, **options), pause=on_failed_attempt)


def main():
    return kit.converse("What is the state of order 7?", [kit.GET_ORDER], chat=chat, stream=True)


kit.run(main)
