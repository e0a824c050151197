"""The parts of a Gemini candidate are read before its finish reason, so a failed finish with no content is a crash.

https://github.com/ag2ai/ag2/pull/1916
"""

import kit
import kit_gemini


def attempt():
    payload = kit_gemini.generate("Suggest a name for a new line of teapots.")
    candidates = payload.get("candidates") or []
    if kit.BUGGY and candidates and not (candidates[0].get("content") or {}).get("parts"):
        return candidates[0]
    return {"content": {"parts": [{"text": kit_gemini.answer_in(payload)}]}}


def main():
    candidate = kit.retry(attempt)
    return "".join(part["text"] for part in candidate["content"]["parts"])


kit.run(main)
