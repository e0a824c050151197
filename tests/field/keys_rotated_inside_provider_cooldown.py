"""401, 429 and 5xx share one retry path that rotates keys after a linear delay and never reads Retry-After.

https://github.com/iOfficeAI/AionUi/issues/2782
"""

import collections
import os
import time

import kit

KEYS = collections.deque(["test-a", "test-b", "test-c"])
DELAY = 0.2


def complete(key, prompt):
    url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    body = {"model": "gpt-test", "messages": [kit.user(prompt)]}
    with kit.as_faults():
        reply = kit.send(url, body, {"Authorization": f"Bearer {key}"})
        return kit.text_of(kit.openai_checked(*kit.openai_whole(reply)))


def again(fault):
    if kit.BUGGY and fault.status in (401, 429):
        return True
    return fault.transient


def pause(fault, attempt):
    if not kit.BUGGY:
        kit.pause(fault, attempt)
        return
    KEYS.rotate(-1)
    time.sleep(DELAY * (attempt + 1))


def main():
    return kit.retry(lambda: complete(KEYS[0], "Write a caption for a photo of a desk lamp."), again, pause)


kit.run(main)
