"""A model call that times out sets a hang marker that nothing clears, so each wake-up goes back to sleep.

https://github.com/Lingtai-AI/lingtai/issues/35
"""

import sys
import time

from kit import BUGGY, Fault, chat_once, retry, run, text_of, user

MARKERS = set()


def wake():
    if not BUGGY:
        MARKERS.discard("llm_hang")
    while "llm_hang" in MARKERS:
        time.sleep(1)


def attempt():
    wake()
    try:
        return text_of(chat_once([user("Draft a reply to the latest mail.")]))
    except Fault as fault:
        cause = fault.__cause__
        if isinstance(getattr(cause, "reason", cause), TimeoutError):
            MARKERS.add("llm_hang")
            print("the model call hung: going to sleep", file=sys.stderr, flush=True)
        raise


def main():
    return retry(attempt)


run(main)
