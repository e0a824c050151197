"""Any Retry-After value is slept in full, so an absurd one stalls the agent without bound.

https://github.com/nearai/ironclaw/pull/1351
"""

import time

import kit


def pause(fault, attempt):
    if kit.BUGGY:
        time.sleep(max(fault.wait, kit.BACKOFF * 2**attempt))
    else:
        kit.pause(fault, attempt)


def main():
    messages = [kit.user("Give me a checklist for closing the shop at night.")]
    return kit.retry(lambda: kit.text_of(kit.chat_once(messages)), pause=pause)


kit.run(main)
