"""A rate limit sends the request straight to a dearer provider, without trying the first provider's other keys.

https://github.com/blarApp/blarify/issues/277
"""

import collections
import os
import sys

import kit

PROMPT = "Document the function that totals an order."
KEYS = collections.deque(["test-a", "test-b", "test-c"])


def ask_with(key):
    url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    body = {"model": "gpt-test", "messages": [kit.user(PROMPT)]}
    reply = kit.send(url, body, {"Authorization": f"Bearer {key}"})
    return kit.text_of(kit.openai_checked(*kit.openai_whole(reply)))


def attempt():
    try:
        return ask_with(KEYS[0])
    except kit.Fault as fault:
        if fault.status == 429 and kit.BUGGY:
            fault.transient = False
        elif fault.status == 429:
            KEYS.rotate(-1)
        raise


def main():
    try:
        return kit.retry(attempt)
    except kit.Fault as fault:
        if fault.status != 429:
            raise
        print(f"switching provider: {fault}", file=sys.stderr)
    return kit.claude(PROMPT)


kit.run(main)
