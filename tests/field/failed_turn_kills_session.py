"""One failed model call marks the whole session as ended, so every later prompt is refused.

https://github.com/tetsuo-ai/agenc-core/pull/2142
"""

import functools

import kit

PROMPTS = ["Outline the change.", "Describe the tests for it.", "Write its release note."]


class Session:
    def __init__(self):
        self.running = True
        self.history = []

    def prompt(self, text):
        if not self.running:
            raise kit.Fault("the session has ended and takes no more prompts", transient=False)
        messages = [*self.history, kit.user(text)]
        try:
            message = kit.chat_once(messages)
            answer = kit.text_of(message)
        except kit.Fault:
            if kit.BUGGY:
                self.running = False
            raise
        self.history = [*messages, message]
        return answer


def main():
    session = Session()
    answers = []
    for text in PROMPTS:
        answer = kit.retry(functools.partial(session.prompt, text))
        answers.append(answer)
    return "\n".join(answers)


kit.run(main)
