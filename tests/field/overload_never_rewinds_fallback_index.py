"""The position in the fallback chain is only reset after a rate limit, so after an overload the session never returns
to the primary and has no failover left.

https://github.com/NousResearch/hermes-agent/issues/57582
"""

import kit

CHAIN = [kit.ask, kit.claude]
QUESTIONS = ["When does the shop open?", "Do you sell kettles?", "How do returns work?"]


class Session:
    def __init__(self):
        self.index = 0
        self.restore_armed = False

    def answer(self, question):
        if self.restore_armed:
            self.index = 0
            self.restore_armed = False
        while True:
            try:
                return CHAIN[self.index](question)
            except kit.Fault as fault:
                if self.index == len(CHAIN) - 1 or not fault.transient:
                    raise
                kit.pause(fault, 0)
                self.index += 1
                self.restore_armed = fault.status == 429 or not kit.BUGGY


def main():
    session = Session()
    return "\n".join(session.answer(question) for question in QUESTIONS)


kit.run(main)
