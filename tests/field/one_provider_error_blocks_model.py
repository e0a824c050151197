"""An unexpected error from one provider that is probed for a model blocks the model, though the others serve it."""

import os
import sys

from kit import BUGGY, Fault, openai_checked, openai_whole, retry, run, send, text_of, user

KEYS = ("test-first", "test-second", "test-third")
NOT_SERVED_HERE = (400, 401, 403, 404, 429)


def complete(key, prompt):
    url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    body = {"model": "gpt-test", "messages": [user(prompt)]}
    headers = {"Authorization": f"Bearer {key}"}
    return retry(lambda: text_of(openai_checked(*openai_whole(send(url, body, headers)))))


def find_provider():
    working = []
    last = None
    for number, key in enumerate(KEYS, 1):
        try:
            complete(key, f"Say hello, provider {number}.")
            working.append(key)
        except Fault as fault:
            if BUGGY and fault.status and fault.status not in NOT_SERVED_HERE:
                raise
            print(f"provider {number} is left out: {fault}", file=sys.stderr)
            last = fault
    if not working:
        raise Fault(f"no provider serves the model: {last}", transient=False)
    return working[0]


def main():
    return complete(find_provider(), "Which kettle lasts longest?")


run(main)
