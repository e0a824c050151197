"""The bot indexes a Gemini reply's candidates without looking, so the user gets a bare KeyError instead of a retry or
the reason.

https://github.com/AstrBotDevs/AstrBot/issues/333
"""

import kit
import kit_gemini

PROMPT = "Hello! Please introduce yourself."


def unguarded_reply():
    payload = kit.retry(lambda: kit_gemini.generate(PROMPT))
    try:
        candidates = payload["candidates"]
    except Exception as error:
        return f"The request failed.\nError type: {type(error).__name__}\nError message: {error}"
    with kit.as_faults():
        return kit_gemini.answer_in({"candidates": candidates})


def main():
    if kit.BUGGY:
        return unguarded_reply()
    return kit.retry(lambda: kit_gemini.answer_in(kit_gemini.generate(PROMPT)))


kit.run(main)
