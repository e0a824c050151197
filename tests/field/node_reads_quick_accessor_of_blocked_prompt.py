"""The node reads the reply's text through an accessor that needs a candidate, so a blocked prompt crashes it and the
reason is never shown.

https://github.com/ZHO-ZHO-ZHO/ComfyUI-Gemini/issues/13
"""

import kit
import kit_gemini


class AccessorError(Exception):
    """What the SDK's shortcut to the text raises."""


def generate_once(prompt):
    payload = kit_gemini.generate(prompt)
    if kit.BUGGY and not payload.get("candidates"):
        raise AccessorError("the shortcut to the parts needs exactly one candidate, and there is none")
    return kit_gemini.answer_in(payload)


def main():
    return kit.retry(lambda: generate_once("Write an image prompt for a copper kettle."))


kit.run(main)
