"""An overloaded stream is not retried but saved as an empty answer, which gets every later request rejected.

https://github.com/sigoden/aichat/issues/1463
"""

import kit

QUESTIONS = ("Name a good kettle.", "How much does it cost?")


def turn(session: list[dict]) -> str:
    reply = kit.anthropic_send(session, stream=True)
    try:
        text, stop = kit.anthropic_assemble(kit.events(reply))
    except kit.Fault as fault:
        if kit.BUGGY and "overloaded_error" in fault.body:
            return ""
        raise
    return kit.anthropic_checked(text, stop)


def main() -> None:
    session: list[dict] = []
    for question in QUESTIONS:
        session.append(kit.user(question))
        answer = kit.retry(lambda: turn(session))
        session.append({"role": "assistant", "content": answer})
        print(answer)


kit.run(main)
