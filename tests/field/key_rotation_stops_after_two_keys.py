"""Key rotation is hard-coded to two attempts, so the request fails without trying the third key.

https://github.com/HKUDS/DeepTutor/pull/1499
"""

import os

import kit

PROMPT = "Explain fractions to a pupil."
KEYS = ["test-a", "test-b", "test-c"]


def ask_with(key):
    url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    body = {"model": "gpt-test", "messages": [kit.user(PROMPT)]}
    reply = kit.send(url, body, {"Authorization": f"Bearer {key}"})
    return kit.text_of(kit.openai_checked(*kit.openai_whole(reply)))


def main():
    budget = 2 if kit.BUGGY else max(2, len(KEYS))
    limited = []

    def attempt():
        return ask_with(KEYS[len(limited) % len(KEYS)])

    def again(fault):
        if fault.status == 429:
            limited.append(fault)
        return fault.transient and len(limited) < budget

    return kit.retry(attempt, again)


kit.run(main)
