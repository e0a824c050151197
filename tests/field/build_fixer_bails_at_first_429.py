"""The build-fixing bot gives up at the first rate limit from the model, with no backoff or retry.

https://github.com/llvm/llvm-zorg/pull/811
"""

import os

import kit


def checked(text, finish):
    if finish is None:
        raise kit.Fault("the answer did not finish")
    if finish != "STOP":
        transient = finish in ("OTHER", "MALFORMED_FUNCTION_CALL")
        raise kit.Fault(f"Gemini stopped the answer: {finish}", transient=transient)
    if not text.strip():
        raise kit.Fault("the answer is empty")
    return text


def candidate_of(payload):
    kit.reject_error(payload)
    if reason := (payload.get("promptFeedback") or {}).get("blockReason"):
        raise kit.Fault(f"Gemini blocked the prompt: {reason}", transient=False)
    return (payload.get("candidates") or [{}])[0]


def text_in(candidate):
    parts = (candidate.get("content") or {}).get("parts") or []
    return "".join(part.get("text", "") for part in parts if not part.get("thought"))


def send(method, prompt):
    url = f"{os.environ['GOOGLE_GEMINI_BASE_URL']}/v1beta/models/gemini-test:{method}"
    return kit.send(url, {"contents": [{"role": "user", "parts": [{"text": prompt}]}]}, {"x-goog-api-key": "test"})


def attempt(prompt):
    candidate = candidate_of(kit.read_json(send("generateContent", prompt)))
    return checked(text_in(candidate), candidate.get("finishReason"))


def worth_repeating(fault):
    if kit.BUGGY and fault.status == 429:
        return False
    return fault.transient


def main():
    return kit.retry(
        lambda: attempt("The build lacks a dependency on //lib:support. How do I fix it?"), worth_repeating
    )


kit.run(main)
