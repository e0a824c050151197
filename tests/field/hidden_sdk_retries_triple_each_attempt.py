"""The SDK's own retries stay on under the retry and fallback layers, so 4 intended attempts are 12 requests.

https://github.com/caura-ai/caura/pull/859
"""

import sys

import kit

MODELS = ("gpt-test", "gpt-test-fallback")
ATTEMPTS_PER_MODEL = 2
SDK_RETRIES = 2 if kit.BUGGY else 0


def sdk_call(model):
    messages = [kit.user("Summarise this week's orders.")]
    return kit.retry(lambda: kit.text_of(kit.chat_once(messages, model=model)), attempts=1 + SDK_RETRIES)


def logged_pause(fault, attempt):
    print(f"warning: attempt {attempt + 1} failed: {fault}", file=sys.stderr)
    kit.pause(fault, attempt)


def with_retries(model):
    return kit.retry(lambda: sdk_call(model), pause=logged_pause, attempts=ATTEMPTS_PER_MODEL)


def main():
    primary, fallback = MODELS
    try:
        return with_retries(primary)
    except kit.Fault as fault:
        if not fault.transient:
            raise
        logged_pause(fault, ATTEMPTS_PER_MODEL - 1)
    return with_retries(fallback)


kit.run(main)
