"""When a later model call fails, the message that was already delivered is edited into a generic error and so is lost.

https://github.com/openclaw/openclaw/issues/19982
"""

import kit


class Chat:
    """What the user sees in the messenger."""

    def __init__(self):
        self.messages = []

    def send(self, text):
        self.messages.append(text)

    def edit_last(self, text):
        self.messages[-1] = text


def respond(chat):
    answer = kit.ask("Compare steel and glass kettles.")
    chat.send(answer)
    chat.send(kit.ask(f"Suggest one next step after this answer: {answer}"))


def main():
    chat = Chat()
    try:
        respond(chat)
    except kit.Fault:
        if kit.BUGGY and chat.messages:
            chat.edit_last("The agent failed to respond.")
        else:
            chat.send("The agent failed to finish its response.")
        raise
    finally:
        print("\n".join(chat.messages))


kit.run(main)
