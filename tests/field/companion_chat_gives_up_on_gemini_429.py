"""The Gemini client has no retry or backoff for a 429, so a brief burst limit fails the chat message.

https://github.com/notgnihton/companion/issues/217
"""

import kit
import kit_gemini


def reply_to(text):
    return kit_gemini.checked("".join(kit_gemini.generate_parts(text)), "STOP")


def worth_retrying(fault):
    if kit.BUGGY and fault.status == 429:
        return False
    return fault.transient


def main():
    return kit.retry(lambda: reply_to("Help me to plan my study week."), worth_retrying)


kit.run(main)
