"""The stream's retry loop does not ask whether tokens were already spoken, so the listener hears the opening twice.

https://github.com/livekit/agents/pull/1239
"""

import json

import kit


class Turn:
    def __init__(self):
        self.spoke = False

    def speak(self, stream):
        for data in stream:
            if data != "[DONE]":
                for choice in json.loads(data).get("choices") or []:
                    if text := (choice.get("delta") or {}).get("content"):
                        print(text, end="", flush=True)
                        self.spoke = True
            yield data

    def attempt(self):
        reply = kit.openai_send([kit.user("Explain the returns policy to the caller.")], stream=True)
        kit.text_of(kit.openai_checked(*kit.openai_assemble(self.speak(kit.events(reply)))))

    def may_retry(self, fault):
        if kit.BUGGY:
            return fault.transient
        return fault.transient and not self.spoke


def main():
    turn = Turn()
    try:
        kit.retry(turn.attempt, turn.may_retry)
    finally:
        print()


kit.run(main)
