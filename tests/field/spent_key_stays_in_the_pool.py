"""A key that is revoked or out of credit is neither disabled nor rotated away from, so the requests that draw it fail.

https://github.com/lzhpo/chatgpt-spring-boot-starter/issues/4
"""

import os
import sys

import kit

QUESTIONS = ["What is a bean?", "What is a starter?", "What is a profile?"]
pool = ["test-one", "test-two"]


def complete(key, question):
    url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    body = {"model": "gpt-test", "messages": [kit.user(question)]}
    reply = kit.send(url, body, {"Authorization": f"Bearer {key}"})
    return kit.text_of(kit.openai_checked(*kit.openai_whole(reply)))


def answer(number, question):
    while pool:
        key = pool[number % len(pool)]
        try:
            return kit.retry(lambda key=key: complete(key, question))
        except kit.Fault as fault:
            dead = fault.status in (401, 402) or kit.SPENT_QUOTA.search(fault.body)
            if kit.BUGGY or not dead:
                raise
            print(f"a key was disabled: {fault}", file=sys.stderr)
            pool.remove(key)
    raise kit.Fault("no usable API key is left", transient=False)


def main():
    failures = []
    for number, question in enumerate(QUESTIONS):
        try:
            print(answer(number, question))
        except kit.Fault as fault:
            failures.append(f"question {number + 1} failed: {fault}")
    if failures:
        raise kit.Fault("; ".join(failures))


kit.run(main)
