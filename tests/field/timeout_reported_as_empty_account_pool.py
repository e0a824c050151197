"""When the provider is too slow to answer, the pool reports that it has no eligible account instead of a timeout.

https://github.com/gesta-run/subpool/pull/17
"""

import itertools
import os

import kit

ACCOUNTS = itertools.cycle(["first", "second"])


def attempt(prompt):
    body = {"model": "gpt-test", "messages": [kit.user(prompt)]}
    headers = {"Authorization": f"Bearer test-{next(ACCOUNTS)}"}
    reply = kit.send(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body, headers)
    return kit.text_of(kit.openai_checked(*kit.openai_whole(reply)))


def main():
    try:
        return kit.retry(lambda: attempt("Explain how gift cards are redeemed."))
    except kit.Fault as fault:
        if not isinstance(getattr(fault.__cause__, "reason", fault.__cause__), TimeoutError):
            raise
        if kit.BUGGY:
            raise kit.Fault("the pool has no eligible account") from None
        raise kit.Fault("the provider timed out") from fault


kit.run(main)
