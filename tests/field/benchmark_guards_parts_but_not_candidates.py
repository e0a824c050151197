"""The handler checks for empty parts but takes the first candidate for granted, so a reply with none raises an
IndexError.

https://github.com/ShishirPatil/gorilla/pull/809
"""

import kit
import kit_gemini

PROMPT = "Which function would tell me the weather in Oslo? If none fits, say so."


def query():
    payload = kit_gemini.generate(PROMPT)
    candidates = payload.get("candidates") or []
    if candidates or not kit.BUGGY:
        kit_gemini.answer_in(payload)
    return candidates


def main():
    candidates = kit.retry(query)
    return kit_gemini.text_in(candidates[0])


kit.run(main)
