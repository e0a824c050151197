"""An overloaded Gemini model is reported straight to the user with no retry, although a resend moments later would
work.

https://github.com/flyun/chatAir/issues/100
"""

import kit
import kit_gemini


def generate(prompt):
    text = "".join(kit_gemini.generate_parts(prompt))
    return kit_gemini.checked(text, "STOP")


def main():
    attempts = 1 if kit.BUGGY else kit.ATTEMPTS
    return kit.retry(lambda: generate("Suggest a birthday present."), attempts=attempts)


kit.run(main)
