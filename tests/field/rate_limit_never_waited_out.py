"""The client has no notion of a rate limit, so the query fails where a wait and a second try would have served."""

import sys

from kit import BUGGY, chat_once, pause, retry, run, text_of, user


def again(fault):
    if BUGGY and fault.status == 429:
        return False
    return fault.transient


def announced_pause(fault, attempt):
    if fault.status == 429:
        delay = f"{fault.wait:.1f} s" if fault.wait > 0 else "a moment"
        print(f"rate limited: the next try is due in {delay}", file=sys.stderr)
    pause(fault, attempt)


def main():
    messages = [user("How do I descale a kettle?")]
    return retry(lambda: text_of(chat_once(messages, stream=True)), again, announced_pause)


run(main)
