"""Overload errors are retried with no backoff, so all the attempts land on the same overloaded server.

https://github.com/Lexus2016/hermes-agent-evolution/issues/1040
"""

import random
import time

import kit

OVERLOADED = (503, 529)


def pause(fault, attempt):
    if fault.status not in OVERLOADED:
        kit.pause(fault, attempt)
    elif not kit.BUGGY:
        fault.wait = max(fault.wait, 2**attempt)
        kit.pause(fault, attempt)
        time.sleep(random.uniform(0, 0.25))


def main():
    messages = [kit.user("Write the nightly status note for the shop team.")]
    return kit.retry(lambda: kit.text_of(kit.chat_once(messages)), pause=pause)


kit.run(main)
