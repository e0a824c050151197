"""A stream that stops in the middle of a sentence is assumed to be done, and the fragment becomes the answer.

https://github.com/Mintplex-Labs/anything-llm/issues/485
"""

import kit


def attempt():
    reply = kit.openai_send([kit.user("Summarise our returns policy.")], stream=True)
    message, finish = kit.openai_assemble(kit.events(reply))
    if kit.BUGGY and finish is None:
        finish = "stop"
    return kit.text_of(kit.openai_checked(message, finish))


def main():
    return kit.retry(attempt)


kit.run(main)
