"""After a 429 the worker waits only for its own exponential backoff, whatever Retry-After asks for.

https://github.com/llm-d/llm-d-async/pull/122
"""

import time

import kit


def pause(fault, attempt):
    if kit.BUGGY and fault.status == 429:
        time.sleep(kit.BACKOFF * 2**attempt)
    else:
        kit.pause(fault, attempt)


def main():
    job = [kit.user("Write a product description for a red kettle.")]
    return kit.retry(lambda: kit.text_of(kit.chat_once(job)), pause=pause)


kit.run(main)
