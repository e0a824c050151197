"""The wait after a rate limit is scaled exponentially twice over, so a few 429s in a row cause very long sleeps.

https://github.com/ndycode/codex-multi-auth/pull/414
"""

import time

import kit

BASE = 0.5


def pause(fault, attempt):
    if fault.status != 429 or fault.wait > kit.LONGEST_WAIT:
        return kit.pause(fault, attempt)
    delay = max(fault.wait, BASE * 2**attempt)
    if kit.BUGGY:
        delay *= 2**attempt
    time.sleep(min(delay, kit.LONGEST_WAIT))


def main():
    messages = [kit.user("Suggest a commit message for a typo fix.")]
    return kit.retry(lambda: kit.text_of(kit.chat_once(messages)), pause=pause)


kit.run(main)
