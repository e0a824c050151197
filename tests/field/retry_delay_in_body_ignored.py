"""The wait that Gemini asks for in the body of a 429 is not read, so the retries come too soon.

https://github.com/Tracer-Cloud/opensre/issues/3171
"""

import contextlib
import json
import os

import kit
import kit_gemini

BODY = {"contents": [{"role": "user", "parts": [{"text": "Why might the checkout service be slow?"}]}]}


def attempt():
    url = os.environ["GOOGLE_GEMINI_BASE_URL"] + "/v1beta/models/gemini-test:generateContent"
    payload = kit.read_json(kit.send(url, BODY, {"x-goog-api-key": "test"}))
    text, finish = kit_gemini.text_and_finish(payload)
    return kit_gemini.checked(text, finish)


def retry_delay(body):
    with contextlib.suppress(ValueError, LookupError, TypeError, AttributeError):
        for detail in json.loads(body)["error"]["details"]:
            if "retryDelay" in detail:
                return float(detail["retryDelay"].removesuffix("s"))
    return 0.0


def pause(fault, number):
    if not kit.BUGGY:
        fault.wait = max(fault.wait, retry_delay(fault.body))
    kit.pause(fault, number)


def main():
    return kit.retry(attempt, pause=pause)


kit.run(main)
