"""The retry multiplier has no effect, so every wait is the minimum and the attempts run out inside the rate limit.

https://github.com/OpenHands/OpenHands/issues/7126
"""

import time

import kit

MIN_WAIT = 0.5
MAX_WAIT = 30.0
MULTIPLIER = 2


def pause(fault, attempt):
    if fault.wait > kit.LONGEST_WAIT:
        return kit.pause(fault, attempt)
    delay = MIN_WAIT if kit.BUGGY else min(MIN_WAIT * MULTIPLIER**attempt, MAX_WAIT)
    time.sleep(max(delay, fault.wait))


def main():
    messages = [kit.user("Propose a fix for an off-by-one error in a pager.")]
    return kit.retry(lambda: kit.text_of(kit.chat_once(messages)), pause=pause)


kit.run(main)
