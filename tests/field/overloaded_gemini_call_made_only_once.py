"""The Gemini call has no retry, so a moment of overload fails the task.

https://github.com/pointblank-club/pb-placements/pull/50
"""

import kit
import kit_gemini


def attempt():
    parts = kit_gemini.generate_parts("Summarise this resume: five years of Python, two of Go.")
    return kit_gemini.checked("".join(parts), "STOP")


def main():
    return kit.retry(attempt, attempts=1 if kit.BUGGY else kit.ATTEMPTS)


kit.run(main)
