"""The proxy gives a 429 the same exponential backoff as a 5xx and never consults Retry-After, so its three retries fall
inside the cooldown.

https://github.com/Helicone/helicone/issues/5672
"""

import time

import kit

RETRIES = 3


def back_off(fault, attempt):
    if kit.BUGGY:
        time.sleep(kit.BACKOFF * 2**attempt)
    else:
        kit.pause(fault, attempt)


def call_provider(request):
    return kit.text_of(kit.chat_once(request["messages"]))


def forward(request):
    return kit.retry(lambda: call_provider(request), pause=back_off, attempts=RETRIES + 1)


def main():
    return forward({"messages": [kit.user("Write a greeting for a new customer.")]})


kit.run(main)
