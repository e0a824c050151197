"""A hard-coded backoff of 12 attempts surrounds the SDK's 3, with no overall budget, so one minibatch makes 36
requests.

https://github.com/microsoft/openaivec/issues/186
"""

import random
import time

import kit

SDK_ATTEMPTS = 3
OUTER_ATTEMPTS = 12
LONGEST_BACKOFF = 1.0
MINIBATCH = ["The kettle is great.", "The lid broke in a day."]


def request():
    prompt = "Give the sentiment of each review:\n" + "\n".join(MINIBATCH)
    return kit.text_of(kit.chat_once([kit.user(prompt)]))


def sdk_call():
    return kit.retry(request, attempts=SDK_ATTEMPTS)


def outer_pause(_, attempt):
    scale = min(kit.BACKOFF * 2**attempt, LONGEST_BACKOFF)
    time.sleep(random.uniform(0, scale))


def outer_again(fault):
    return fault.status == 429 or fault.status >= 500


def main():
    if kit.BUGGY:
        return kit.retry(sdk_call, again=outer_again, pause=outer_pause, attempts=OUTER_ATTEMPTS)
    return kit.retry(request)


kit.run(main)
