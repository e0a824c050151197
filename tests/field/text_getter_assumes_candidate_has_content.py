"""The text is read from the first candidate's content without checking that it has any, so the client crashes.

https://github.com/EvanZhouDev/gemini-ai/issues/22
"""

import kit
import kit_gemini

PROMPT = "Write one sentence about database indexes."


def fetch():
    payload = kit_gemini.generate(PROMPT)
    candidate = kit_gemini.candidate_of(payload)
    if not candidate:
        raise kit.Fault("the reply has no candidates")
    if not kit.BUGGY:
        kit_gemini.answer_in(payload)
    return candidate


def main():
    candidate = kit.retry(fetch)
    text = candidate["content"]["parts"][0]["text"] if kit.BUGGY else kit_gemini.text_in(candidate)
    return kit_gemini.checked(text, candidate.get("finishReason"))


kit.run(main)
