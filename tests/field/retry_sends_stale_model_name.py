"""If the user switches provider during a stalled stream, the retry sends the old model's name to the new provider."""

import threading

from kit import (
    BUGGY,
    claude_once,
    events,
    openai_assemble,
    openai_checked,
    openai_send,
    retry,
    run,
    text_of,
    user,
)

PROMPT = "Describe a kettle."
USER_PATIENCE = 1.0


class Session:
    """A chat with a scripted user, who switches to another provider after a second of silence."""

    def __init__(self):
        self.route = ("openai", "gpt-test")
        self.timer = None

    def switch(self):
        self.route = ("anthropic", "claude-test")

    def wait_afresh(self):
        if self.timer:
            self.timer.cancel()
        self.timer = threading.Timer(USER_PATIENCE, self.switch)
        self.timer.start()

    def watched(self, stream):
        for data in stream:
            self.wait_afresh()
            yield data

    def attempt(self, first_model):
        provider, model = self.route
        if BUGGY:
            model = first_model
        if provider == "anthropic":
            return claude_once(PROMPT, model=model, stream=True)
        self.wait_afresh()
        try:
            reply = openai_send([user(PROMPT)], model=model, stream=True)
            return text_of(openai_checked(*openai_assemble(self.watched(events(reply)))))
        finally:
            self.timer.cancel()


def main():
    session = Session()
    _, model = session.route
    return retry(lambda: session.attempt(model))


run(main)
