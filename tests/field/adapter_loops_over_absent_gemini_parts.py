"""The adapter checks that the candidate has content but not that the content has parts, and crashes with a TypeError
when it loops over them.

https://github.com/handley-lab/mcp-handley-lab/issues/206
"""

import kit
import kit_gemini


def fetch(prompt):
    payload = kit_gemini.generate(prompt)
    content = kit_gemini.candidate_of(payload).get("content")
    if not (kit.BUGGY and content is not None and content.get("parts") is None):
        kit_gemini.answer_in(payload)
    return content


def main():
    content = kit.retry(lambda: fetch("Sum up this week's customer messages."))
    text = ""
    for part in content.get("parts"):
        if not part.get("thought"):
            text += part.get("text", "")
    return text


kit.run(main)
