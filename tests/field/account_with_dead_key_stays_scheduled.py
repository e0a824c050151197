"""An account whose Gemini key is rejected is never marked as in error, so the gateway goes on scheduling requests to
it.

https://github.com/Wei-Shaw/sub2api/issues/1709
"""

import os
import re
import sys

import kit
import kit_gemini

PROMPTS = [f"Write a slogan for product {number}." for number in range(1, 6)]


def generate(key, prompt):
    url = os.environ["GOOGLE_GEMINI_BASE_URL"] + "/v1beta/models/gemini-test:generateContent"
    body = {"contents": [{"role": "user", "parts": [{"text": prompt}]}]}
    try:
        return kit_gemini.answer_in(kit.read_json(kit.send(url, body, {"x-goog-api-key": key})))
    except kit.Fault as fault:
        if delay := re.search(r'"retryDelay":\s*"([\d.]+)s"', fault.body):
            fault.wait = max(fault.wait, float(delay[1]))
        raise


def key_is_dead(fault):
    if fault.status in (401, 403):
        return True
    return not kit.BUGGY and fault.status == 400 and bool(re.search("API_KEY_INVALID|API [Kk]ey not", fault.body))


def serve(accounts, prompt):
    """Uses the accounts in turn, and drops those whose key is dead."""
    while True:
        key = accounts.pop(0)
        accounts.append(key)
        try:
            return kit.retry(lambda key=key: generate(key, prompt))
        except kit.Fault as fault:
            if not key_is_dead(fault):
                raise
            accounts.remove(key)
            print(f"gateway: an account was disabled: {fault}", file=sys.stderr)
            if not accounts:
                raise


def main():
    accounts = ["test-one", "test-two"]
    problems = []
    for prompt in PROMPTS:
        try:
            print(serve(accounts, prompt))
        except kit.Fault as fault:
            if fault.status != 400 or not accounts:
                raise
            problems.append(str(fault))
    if problems:
        raise kit.Fault(f"{len(problems)} requests were rejected: {problems[-1]}")


kit.run(main)
