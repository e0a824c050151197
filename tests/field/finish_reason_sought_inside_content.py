"""Gemini's finish reason is looked for inside the content, so the error for a blocked reply never gives the cause.

https://github.com/OpenSenseNova/SenseNova-Skills/pull/139
"""

import kit
import kit_gemini


def attempt():
    candidate = kit_gemini.candidate_of(kit_gemini.generate("Design a poster for the spring sale."))
    text = kit_gemini.text_in(candidate)
    if kit.BUGGY and not text.strip():
        reason = (candidate.get("content") or {}).get("finishReason")
        raise kit.Fault(f"the model produced nothing (reasons: {[reason] if reason else []})", transient=False)
    return kit_gemini.checked(text, candidate.get("finishReason"))


def main():
    return kit.retry(attempt)


kit.run(main)
