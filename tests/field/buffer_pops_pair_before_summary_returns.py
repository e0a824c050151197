"""The memory removes its oldest two messages before the summary call, so each failed call loses two messages for good.

https://github.com/SynapseKit/SynapseKit/issues/551
"""

import json

import kit

HISTORY = [
    kit.user("My order is number 7, and it has to go to 12 Mill Lane."),
    {"role": "assistant", "content": "Noted: order 7 goes to 12 Mill Lane."},
    kit.user("Nobody is at home on Fridays."),
    {"role": "assistant", "content": "I will avoid Fridays."},
    kit.user("Please wrap it as a gift."),
    {"role": "assistant", "content": "It will be gift-wrapped."},
]


class SummaryBuffer:
    LIMIT = 4

    def __init__(self, messages):
        self.messages = list(messages)
        self.summary = ""

    def get_messages(self):
        while len(self.messages) > self.LIMIT:
            oldest = self.messages[:2]
            if kit.BUGGY:
                del self.messages[:2]
            prompt = f"Summary so far: {self.summary}\nAdd these messages to it: {json.dumps(oldest)}"
            self.summary = kit.text_of(kit.chat_once([kit.user(prompt)]))
            if not kit.BUGGY:
                del self.messages[:2]
        if not self.summary:
            return list(self.messages)
        return [{"role": "system", "content": f"Earlier: {self.summary}"}, *self.messages]


def main():
    memory = SummaryBuffer(HISTORY)
    messages = kit.retry(memory.get_messages)
    messages.append(kit.user("Confirm my delivery details."))
    return kit.retry(lambda: kit.text_of(kit.chat_once(messages)))


kit.run(main)
