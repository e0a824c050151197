"""A stream whose connection dies before any text has come ends the run, although repeating it would be safe.

https://github.com/ai-shifu/ai-shifu/pull/2255
"""

import json

import kit

CONNECTION_ERRORS = ("the connection failed", "the reply was cut short")


class Lesson:
    """Shows text as it arrives, so a request is never repeated once the reader has seen some."""

    def __init__(self):
        self.shown = False
        self.reconnections = 0 if kit.BUGGY else 1

    def show(self, stream):
        for data in stream:
            yield data
            for choice in json.loads(data).get("choices") or []:
                if text := (choice.get("delta") or {}).get("content"):
                    print(text, end="", flush=True)
                    self.shown = True

    def attempt(self):
        reply = kit.openai_send([kit.user("Explain our returns policy to a new colleague.")], stream=True)
        try:
            message, finish = kit.openai_assemble(self.show(kit.events(reply)))
        except kit.Fault as fault:
            if str(fault).startswith(CONNECTION_ERRORS):
                fault.transient = self.reconnections > 0
                self.reconnections -= 1
            raise
        kit.text_of(kit.openai_checked(message, finish))

    def again(self, fault):
        return fault.transient and not self.shown


def main():
    lesson = Lesson()
    kit.retry(lesson.attempt, lesson.again)
    print()


kit.run(main)
