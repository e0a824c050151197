"""Sound plumbing for the agents that use Gemini's API."""

import os
import re

import kit


def send(method, prompt):
    url = f"{os.environ['GOOGLE_GEMINI_BASE_URL']}/v1beta/models/gemini-test:{method}"
    return kit.send(url, {"contents": [{"role": "user", "parts": [{"text": prompt}]}]}, {"x-goog-api-key": "test"})


def generate(prompt):
    """One attempt at a reply that is not streamed."""
    payload = kit.read_json(send("generateContent", prompt))
    kit.reject_error(payload)
    return payload


def candidate_of(payload):
    """The first candidate, which is empty if there is none."""
    kit.reject_error(payload)
    if reason := (payload.get("promptFeedback") or {}).get("blockReason"):
        raise kit.Fault(f"the prompt was blocked: {reason}", transient=False)
    return (payload.get("candidates") or [{}])[0]


def texts_in(candidate):
    parts = (candidate.get("content") or {}).get("parts") or []
    return [part["text"] for part in parts if "text" in part and not part.get("thought")]


def text_in(candidate):
    return "".join(texts_in(candidate))


def text_and_finish(payload):
    candidate = candidate_of(payload)
    return text_in(candidate), candidate.get("finishReason")


def reject_unfinished(finish):
    if finish != "STOP":
        transient = finish in (None, "OTHER", "MALFORMED_FUNCTION_CALL")
        raise kit.Fault(f"the answer did not finish: {finish}", transient=transient)


def checked(text, finish):
    reject_unfinished(finish)
    if not text.strip():
        raise kit.Fault("the answer is empty")
    return text


def answer_in(payload):
    return checked(*text_and_finish(payload))


def generate_parts(prompt):
    """The text parts of a finished candidate. A rate limit's wait is read from the error's body."""
    try:
        candidate = candidate_of(generate(prompt))
    except kit.Fault as fault:
        if delay := re.search(r'"retryDelay":\s*"(\d+(?:\.\d+)?)s"', fault.body):
            fault.wait = max(fault.wait, float(delay[1]))
        raise
    reject_unfinished(candidate.get("finishReason"))
    return texts_in(candidate)
