"""A Gemini 429 gets no handling at all, so it is not retried and reaches the front end as a 500 with no cause.

https://github.com/hufscheer/spectator-server/pull/438
"""

import itertools
import os
import re

import kit
import kit_gemini

KEYS = itertools.cycle(["test-one"] if kit.BUGGY else ["test-one", "test-two"])


def generate(key, prompt):
    url = os.environ["GOOGLE_GEMINI_BASE_URL"] + "/v1beta/models/gemini-test:generateContent"
    body = {"contents": [{"role": "user", "parts": [{"text": prompt}]}]}
    try:
        return kit_gemini.answer_in(kit.read_json(kit.send(url, body, {"x-goog-api-key": key})))
    except kit.Fault as fault:
        if delay := re.search(r'"retryDelay":\s*"([\d.]+)s"', fault.body):
            fault.wait = max(fault.wait, float(delay[1]))
        raise


def again(fault):
    if kit.BUGGY and fault.status == 429:
        return False
    return fault.transient


def parse_endpoint(text):
    """The status and the body for the front end."""
    try:
        return 200, kit.retry(lambda: generate(next(KEYS), f"List the players named here: {text}"), again)
    except kit.Fault as fault:
        if fault.status != 429:
            return 502, f"The AI service failed: {fault}"
        if kit.BUGGY:
            return 500, "Internal Server Error"
        return 429, f"The AI service is over its rate limit or quota: {fault}"


def main():
    status, body = parse_endpoint("Kim wears 10 and Lee wears 7.")
    if status != 200:
        raise kit.Fault(f"{status} {body}")
    return body


kit.run(main)
