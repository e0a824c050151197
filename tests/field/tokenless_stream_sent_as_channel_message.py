"""The bot sends whatever the provider produced, even nothing, so an error lands in the console and nobody is answered.

https://github.com/mishl-dev/Discord-AI-Chatbot/issues/64
"""

import sys
import traceback

import kit


class ChannelError(Exception):
    """The chat service's refusal of a message."""


def send_to_channel(text: str) -> None:
    if not text.strip():
        raise ChannelError("400 Bad Request (error code: 50006): Cannot send an empty message")
    print(text)


def generate(prompt: str) -> str:
    reply = kit.openai_send([kit.user(prompt)], stream=True)
    message, finish = kit.openai_assemble(kit.events(reply))
    if kit.BUGGY and finish == "stop" and not message["content"] and not message.get("refusal"):
        return ""
    return kit.text_of(kit.openai_checked(message, finish))


def on_message(text: str) -> None:
    response = kit.retry(lambda: generate(text))
    send_to_channel(response)


def main() -> None:
    for text in ("Tell me a joke.", "Tell me a riddle."):
        try:
            on_message(text)
        except ChannelError:
            traceback.print_exc(file=sys.stderr)


kit.run(main)
