"""A Gemini response that has no text is posted as it is, with no message to say that the reply could not be made.

https://github.com/Mekann2904/obsidian-widget-board-plugin/pull/120
"""

import kit
import kit_gemini


def attempt():
    payload = kit_gemini.generate("Reply to this note: I finally tidied my desk today.")
    if kit.BUGGY and not kit_gemini.text_in((payload.get("candidates") or [{}])[0]).strip():
        return ""
    return kit_gemini.answer_in(payload)


def main():
    return f"AI reply: {kit.retry(attempt)}"


kit.run(main)
