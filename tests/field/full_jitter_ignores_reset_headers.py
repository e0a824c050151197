"""The backoff ignores Retry-After and rate-limit reset headers, so all retries are spent while the limit holds.

https://github.com/Lore-Hex/QuillCode/pull/868
"""

import random
import time

import kit
import kit_http

kit.retry_after = kit_http.mandated_wait


def pause(fault, attempt):
    if not kit.BUGGY:
        kit.pause(fault, attempt)
        return
    time.sleep(random.uniform(0, kit.BACKOFF * 2 ** (attempt + 1)))


def main():
    messages = [kit.user("Suggest a name for a function that totals an order.")]
    return kit.retry(lambda: kit.text_of(kit.chat_once(messages, stream=True)), pause=pause)


kit.run(main)
