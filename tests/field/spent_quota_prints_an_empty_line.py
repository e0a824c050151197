"""The body of a quota error is decoded as if it were the stream, so the command prints an empty answer.

https://github.com/mattvr/ShellGPT/issues/23
"""

import kit


def text_in_events(body):
    data = [line[5:].strip() for line in body.splitlines() if line.startswith("data:")]
    message, _ = kit.openai_assemble(data)
    return message["content"]


def attempt(prompt):
    try:
        reply = kit.openai_send([kit.user(prompt)], stream=True)
    except kit.Fault as fault:
        if kit.BUGGY and fault.status:
            return text_in_events(fault.body)
        raise
    message, finish = kit.openai_assemble(kit.events(reply))
    return kit.text_of(kit.openai_checked(message, finish))


def main():
    return kit.retry(lambda: attempt("How do I list hidden files?"))


kit.run(main)
