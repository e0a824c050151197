"""Every error status becomes a retryable connection error, so a 400 is sent four times and its reason is lost."""

import sys

from kit import BUGGY, GET_ORDER, SEARCH, Fault, chat_once, converse, retry, run


def attempt(messages, options):
    try:
        return chat_once(messages, **options)
    except Fault as fault:
        error = Fault("Connection error.", wait=fault.wait) if BUGGY and fault.status else fault
        print(f"the model request failed: {error}", file=sys.stderr)
        raise error from None


def chat(messages, **options):
    return retry(lambda: attempt(messages, options), attempts=4)


def main():
    return converse("Look up order 7 and find a matching kettle.", [GET_ORDER, SEARCH], chat=chat, stream=True)


run(main)
