"""A Gemini finish reason that comes before any content ends the stream, and the reply that follows is lost.

https://github.com/Chevey339/kelivo/pull/1002
"""

import json
import os

import kit
import kit_gemini

BODY = {"contents": [{"role": "user", "parts": [{"text": "Suggest a gift for a tea drinker."}]}]}


def attempt():
    url = os.environ["GOOGLE_GEMINI_BASE_URL"] + "/v1beta/models/gemini-test:streamGenerateContent?alt=sse"
    reply = kit.send(url, BODY, {"x-goog-api-key": "test"})
    text = ""
    finish = None
    for data in kit.events(reply):
        piece, finish = kit_gemini.text_and_finish(json.loads(data))
        text += piece
        if finish == "STOP" and not text:
            if kit.BUGGY:
                return text
            continue
        if finish:
            break
    return kit_gemini.checked(text, finish)


def main():
    return kit.retry(attempt)


kit.run(main)
