"""A 429 for an account's spent allowance is taken for ordinary throttling, so requests stay on that key and never reach
the healthy second account.

https://github.com/can1357/oh-my-pi/issues/8771
"""

import os
import re
import sys

import kit

PROMPT = "Suggest a name for the checkout module."
KEYS = ["test-account-a", "test-account-b"]


def ask_with(key):
    url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    body = {"model": "gpt-test", "messages": [kit.user(PROMPT)]}
    reply = kit.send(url, body, {"Authorization": f"Bearer {key}"})
    return kit.text_of(kit.openai_checked(*kit.openai_whole(reply)))


def capped(fault):
    if fault.status != 429:
        return False
    return bool(kit.SPENT_QUOTA.search(fault.body) or re.search(r"weekly.{0,20}limit", fault.body, re.IGNORECASE))


def again(fault):
    if capped(fault):
        return kit.BUGGY
    return fault.transient


def main():
    for key in KEYS:
        try:
            return kit.retry(lambda key=key: ask_with(key), again)
        except kit.Fault as fault:
            if kit.BUGGY or not capped(fault) or key == KEYS[-1]:
                raise
            print("this account's allowance is spent, so the next one is used", file=sys.stderr)


kit.run(main)
