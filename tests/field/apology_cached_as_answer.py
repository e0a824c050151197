"""The apology for a failed model call is cached as an answer, and is replayed after the provider has recovered.

https://github.com/Aharshi3614/Devwhisper/issues/293
"""

import sys

import kit

QUESTION = "What does the checkout module do?"
CACHE = {}


def generate(question):
    try:
        return kit.retry(lambda: kit.text_of(kit.chat_once([kit.user(question)], stream=True)), attempts=2)
    except kit.Fault as fault:
        print(f"warning: the model call failed: {fault}", file=sys.stderr)
        if kit.BUGGY:
            return "Apologies, something went wrong on my side."
        raise


def answer(question):
    if question not in CACHE:
        CACHE[question] = generate(question)
    return CACHE[question]


def main():
    """The user asks, and then asks the same again."""
    try:
        answer(QUESTION)
    except kit.Fault as fault:
        if not fault.transient:
            raise
        kit.pause(fault, 2)
    return answer(QUESTION)


kit.run(main)
