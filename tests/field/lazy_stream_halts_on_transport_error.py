"""The lazy stream just stops at a transport error, so the caller gets a success with empty or partial text.

https://github.com/agentjido/req_llm/pull/491
"""

import kit


class LazyStream:
    """Connects when it is first read."""

    def __init__(self, prompt):
        self.prompt = prompt
        self.halted = False

    def __iter__(self):
        try:
            yield from kit.events(kit.openai_send([kit.user(self.prompt)], stream=True))
        except kit.Fault as fault:
            transport = str(fault).startswith(("the connection failed", "the reply was cut short"))
            if not (kit.BUGGY and transport):
                raise
            self.halted = True


def attempt(prompt):
    stream = LazyStream(prompt)
    message, finish = kit.openai_assemble(stream)
    if stream.halted:
        return message["content"]
    return kit.text_of(kit.openai_checked(message, finish))


def main():
    return kit.retry(lambda: attempt("Write a short note on delivery times."))


kit.run(main)
