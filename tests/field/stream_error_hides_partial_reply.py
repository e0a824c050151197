"""When a stream breaks part-way, the error notice replaces the text that had arrived instead of following it."""

import json

from kit import BUGGY, Fault, anthropic_assemble, anthropic_checked, anthropic_send, events, retry, run, user


class Bubble:
    """One reply in the chat view, which is printed as it stands when the turn ends."""

    def __init__(self):
        self.text = ""

    def follow(self, stream):
        for data in stream:
            event = json.loads(data)
            if event.get("type") == "content_block_delta":
                self.text += event["delta"].get("text", "")
            yield data

    def fill(self, prompt):
        self.text = ""
        reply = anthropic_send([user(prompt)], stream=True)
        return anthropic_checked(*anthropic_assemble(self.follow(events(reply))))


def main():
    bubble = Bubble()
    try:
        # Once there is text on show, it is for the user to ask again.
        return retry(
            lambda: bubble.fill("Describe a kettle."), lambda fault: fault.transient and not bubble.text.strip()
        )
    except Fault as fault:
        if BUGGY and fault.transient:
            bubble.text = ""
        if bubble.text.strip():
            print(bubble.text, flush=True)
        raise Fault(f"the reply is incomplete, so send the message again: {fault}") from fault


run(main)
