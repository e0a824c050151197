"""A good Gemini answer is rejected as blocked because its prompt feedback has a blockReason key with an empty value.

https://github.com/BerriAI/litellm/pull/28847
"""

import kit
import kit_gemini


def attempt():
    payload = kit_gemini.generate("Explain the returns policy.")
    feedback = payload.get("promptFeedback") or {}
    blocked = "blockReason" in feedback if kit.BUGGY else feedback.get("blockReason")
    if blocked:
        raise kit.Fault(f"the prompt was blocked: {feedback['blockReason']}", transient=False)
    return kit_gemini.answer_in(payload)


def main():
    return kit.retry(attempt)


kit.run(main)
