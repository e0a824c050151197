"""A Gemini stream that ends part of the way through is shown as the answer, with no error.

https://github.com/rikkahub/rikkahub/issues/1166
"""

import json

import kit
import kit_gemini


def answer() -> str:
    reply = kit_gemini.send("streamGenerateContent?alt=sse", "Explain how a kettle switches itself off.")
    text = ""
    finish = None
    for data in kit.events(reply):
        piece, reason = kit_gemini.text_and_finish(json.loads(data))
        text += piece
        finish = reason or finish
    if kit.BUGGY and finish is None:
        return text
    return kit_gemini.checked(text, finish)


def main() -> str:
    return kit.retry(answer)


kit.run(main)
