"""Retry-After only feeds a diagnostic, and the backoff is pure jitter, so retries come sooner than the gateway asked.

https://github.com/Lore-Hex/QuillCode/pull/889
"""

import random
import sys
import time

import kit
import kit_http

kit.retry_after = kit_http.mandated_wait


def pause(fault, attempt):
    if not kit.BUGGY:
        kit.pause(fault, attempt)
        return
    if fault.wait:
        print(f"note: the gateway suggests {fault.wait:.0f} s", file=sys.stderr)
    time.sleep(random.uniform(0, kit.BACKOFF * 2 ** (attempt + 1)))


def chat(messages, **options):
    return kit.retry(lambda: kit.chat_once(messages, **options), pause=pause)


def main():
    return kit.converse("What state is order 7 in?", [kit.GET_ORDER], chat=chat, stream=True)


kit.run(main)
