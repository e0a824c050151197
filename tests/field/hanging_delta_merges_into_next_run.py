"""A stream with no final chunk counts as a call that made nothing, and its text is merged into the next call's.

https://github.com/brainlid/langchain/pull/637
"""

import kit

MAX_RUNS = 25


class Chain:
    def __init__(self, prompt):
        self.messages = [kit.user(prompt)]
        self.delta = ""

    def needs_response(self):
        return self.messages[-1]["role"] == "user"

    def step(self):
        message, finish = kit.openai_assemble(kit.events(kit.openai_send(self.messages, stream=True)))
        if kit.BUGGY and finish is None:
            self.delta += message["content"]
            return
        text = kit.text_of(kit.openai_checked(message, finish))
        self.messages.append({"role": "assistant", "content": self.delta + text})
        self.delta = ""


def main():
    chain = Chain("Explain our returns policy.")
    for _ in range(MAX_RUNS):
        kit.retry(chain.step)
        if not chain.needs_response():
            return chain.messages[-1]["content"]
    raise kit.Fault(f"no answer after {MAX_RUNS} runs")


kit.run(main)
