"""The parts of a Gemini candidate are read without checking that it has content, so a safety block is a crash.

https://github.com/xtekky/gpt4free/pull/2341
"""

import kit
import kit_gemini


def attempt():
    candidate = kit_gemini.candidate_of(kit_gemini.generate("Summarise this week's orders."))
    if kit.BUGGY and candidate.get("finishReason") and candidate.get("content") is None:
        return candidate
    kit_gemini.checked(kit_gemini.text_in(candidate), candidate.get("finishReason"))
    return candidate


def main():
    candidate = kit.retry(attempt)
    parts = candidate.get("content")["parts"]
    return "".join(part.get("text", "") for part in parts if not part.get("thought"))


kit.run(main)
