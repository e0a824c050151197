"""Only the first text part of a Gemini answer is read, so the rest is lost without a word.

https://github.com/FlamxGames/godot-ai-assistant-hub/issues/40
"""

import kit
import kit_gemini


def attempt():
    parts = kit_gemini.generate_parts("Explain how to descale a kettle.")
    answer = "".join(parts[:1] if kit.BUGGY else parts)
    if not answer.strip():
        raise kit.Fault("the answer is empty")
    return answer


def main():
    return kit.retry(attempt)


kit.run(main)
