"""A negative or already elapsed Retry-After goes straight to the sleep, which throws, so no retry happens.

https://github.com/openai/openai-java/pull/878
"""

import time

import kit


def pause(fault, attempt):
    if kit.BUGGY and fault.wait and fault.wait <= kit.LONGEST_WAIT:
        time.sleep(fault.wait)
    else:
        kit.pause(fault, attempt)


def main():
    return kit.retry(lambda: kit.text_of(kit.chat_once([kit.user("Describe a kettle.")])), pause=pause)


kit.run(main)
