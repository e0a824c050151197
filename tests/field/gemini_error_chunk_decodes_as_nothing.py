"""The Gemini chunk type has no error field, so a mid-stream error reads as an empty chunk and the text so far is
returned as a complete answer.

https://github.com/ankit373/hydra/pull/874
"""

import json

import kit
import kit_gemini

FIELDS = ("candidates", "promptFeedback", "usageMetadata")


def decode(data):
    payload = json.loads(data)
    fields = FIELDS if kit.BUGGY else (*FIELDS, "error")
    return {field: payload.get(field) for field in fields}


def dispatch(prompt):
    output = ""
    finish = None
    for data in kit.events(kit_gemini.send("streamGenerateContent?alt=sse", prompt)):
        text, reason = kit_gemini.text_and_finish(decode(data))
        output += text
        finish = reason or finish
    if finish or not kit.BUGGY:
        kit_gemini.reject_unfinished(finish)
    if not output.strip():
        raise kit.Fault("empty response")
    return output


def main():
    return kit.retry(lambda: dispatch("Explain what a mutex is."))


kit.run(main)
