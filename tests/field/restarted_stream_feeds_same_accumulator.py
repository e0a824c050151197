"""A stream that fails midway is retried into the same accumulator, so the answer starts with the abandoned text.

https://github.com/NuGuardAI/nuguard/issues/455
"""

import json

import kit


def deltas(prompt):
    seen = []
    for data in kit.events(kit.openai_send([kit.user(prompt)], stream=True)):
        if data == "[DONE]":
            break
        seen.append(data)
        chunk = json.loads(data)
        kit.reject_error(chunk)
        for choice in chunk.get("choices") or []:
            yield (choice.get("delta") or {}).get("content") or ""
    kit.text_of(kit.openai_checked(*kit.openai_assemble(seen)))


def main():
    received = []

    def attempt():
        if not kit.BUGGY:
            received.clear()
        for text in deltas("Suggest a safer system prompt for a shop assistant."):
            received.append(text)

    kit.retry(attempt)
    return "".join(received)


kit.run(main)
