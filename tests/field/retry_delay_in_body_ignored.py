"""The wait that Gemini asks for in the body of a 429 is not read, so the retries come too soon.

https://github.com/Tracer-Cloud/opensre/issues/3171
"""

import contextlib
import json
import os

import kit

BODY = {"contents": [{"role": "user", "parts": [{"text": "Why might the checkout service be slow?"}]}]}


def checked(text, finish):
    if finish is None:
        raise kit.Fault("the answer did not finish")
    if finish != "STOP":
        raise kit.Fault(f"the answer was cut off: {finish}", transient=finish in ("OTHER", "MALFORMED_FUNCTION_CALL"))
    if not text.strip():
        raise kit.Fault("the answer is empty")
    return text


def candidate_of(payload):
    """The text and the finish reason in one payload."""
    kit.reject_error(payload)
    if reason := (payload.get("promptFeedback") or {}).get("blockReason"):
        raise kit.Fault(f"the prompt was blocked: {reason}", transient=False)
    candidate = (payload.get("candidates") or [{}])[0]
    parts = (candidate.get("content") or {}).get("parts") or []
    text = "".join(part.get("text", "") for part in parts if not part.get("thought"))
    return text, candidate.get("finishReason")


def attempt():
    url = os.environ["GOOGLE_GEMINI_BASE_URL"] + "/v1beta/models/gemini-test:generateContent"
    payload = kit.read_json(kit.send(url, BODY, {"x-goog-api-key": "test"}))
    text, finish = candidate_of(payload)
    return checked(text, finish)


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
