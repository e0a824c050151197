"""A Gemini candidate that stops normally but has no parts is treated as a final error instead of being retried.

https://github.com/AstrBotDevs/AstrBot/pull/6735
"""

import kit
import kit_gemini


def attempt():
    parts = kit_gemini.generate_parts("Recommend a tea for the evening.")
    if not parts:
        raise kit.Fault("the candidate has no parts", transient=not kit.BUGGY)
    answer = "".join(parts)
    if not answer.strip():
        raise kit.Fault("the answer is empty")
    return answer


def main():
    return kit.retry(attempt)


kit.run(main)
