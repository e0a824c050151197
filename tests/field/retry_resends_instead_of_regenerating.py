"""Retrying after a conversation error sends the message anew, so the history keeps the error reply and has the message
twice.

https://github.com/vellum-ai/vellum-assistant/pull/22703
"""

import kit


class Conversation:
    def __init__(self):
        self.history = []

    def run_turn(self):
        try:
            answer = kit.text_of(kit.chat_once(self.history, stream=True))
        except kit.Fault as fault:
            self.history.append({"role": "assistant", "content": f"Something went wrong: {fault}"})
            raise
        self.history.append({"role": "assistant", "content": answer})
        return answer

    def send(self, text):
        self.history.append(kit.user(text))
        return self.run_turn()

    def regenerate(self):
        self.history.pop()
        return self.run_turn()


def main():
    conversation = Conversation()

    def send_or_retry():
        if kit.BUGGY or not conversation.history:
            return conversation.send("Draft a reminder about an unpaid invoice.")
        return conversation.regenerate()

    return kit.retry(send_or_retry)


kit.run(main)
