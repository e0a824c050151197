"""A 429 or 503 is retried on the client's own exponential schedule, before the wait that the server asked for.

https://github.com/MemTensor/MemOS/pull/1670
"""

import time

import kit


def own_schedule(fault, attempt):
    time.sleep(kit.BACKOFF * 2**attempt)


def main():
    messages = [kit.user("Summarise this note for later: the customer prefers blue kettles.")]
    return kit.retry(lambda: kit.text_of(kit.chat_once(messages)), pause=own_schedule if kit.BUGGY else kit.pause)


kit.run(main)
