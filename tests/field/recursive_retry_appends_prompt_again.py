"""A retried model call recurses with its original input, which adds the user's message to the history a second time.

https://github.com/strands-agents/sdk-typescript/pull/687
"""

import re

import kit

OVERFLOW = re.compile(r"context_length|context length|context window|too long", re.IGNORECASE)
EARLIER = [
    kit.user("Which kettles do you sell?"),
    {"role": "assistant", "content": "A red one and a blue one, both of which hold a litre and a half."},
]


class Agent:
    def __init__(self):
        self.messages = list(EARLIER)

    def wants_retry(self, fault, attempt):
        """The hook that runs after a failed model call."""
        if attempt == kit.ATTEMPTS - 1:
            return False
        if OVERFLOW.search(fault.body) and self.messages[: len(EARLIER)] == EARLIER:
            del self.messages[: len(EARLIER)]
            return True
        if fault.transient:
            kit.pause(fault, attempt)
        return fault.transient

    def invoke_model(self, prompt, attempt=0):
        if prompt is not None:
            self.messages.append(kit.user(prompt))
        try:
            return kit.text_of(kit.chat_once(self.messages))
        except kit.Fault as fault:
            if not self.wants_retry(fault, attempt):
                raise
        return self.invoke_model(prompt if kit.BUGGY else None, attempt + 1)


def main():
    return Agent().invoke_model("How do I descale a kettle?")


kit.run(main)
