"""When Gemini's thinking uses up the output budget, the dictation is delivered cut off in the middle.

https://github.com/chenjackle45/SayIt/issues/23
"""

import os

import kit
import kit_gemini

PROMPT = "Tidy this dictation: um please order the red kettle and uh have it sent to the office on monday"


def tidy(budget: int) -> tuple[str, str | None]:
    url = f"{os.environ['GOOGLE_GEMINI_BASE_URL']}/v1beta/models/gemini-test:generateContent"
    contents = [{"role": "user", "parts": [{"text": PROMPT}]}]
    body = {"contents": contents, "generationConfig": {"maxOutputTokens": budget}}
    payload = kit.read_json(kit.send(url, body, {"x-goog-api-key": "test"}))
    return kit_gemini.text_and_finish(payload)


def dictation() -> str:
    text, finish = tidy(2048)
    if finish == "MAX_TOKENS":
        if kit.BUGGY and text.strip():
            return text
        text, finish = tidy(16384)
    return kit_gemini.checked(text, finish)


def main() -> str:
    return kit.retry(dictation)


kit.run(main)
