"""The bot passes a blank generation to the channel, which rejects it, so the user gets no reply and only a log remains.

https://github.com/ausboss/PygDiscordBot/issues/37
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
    message, finish = kit.openai_whole(kit.openai_send([kit.user(prompt)]))
    blank = finish == "stop" and not message.get("refusal") and not (message.get("content") or "").strip()
    if kit.BUGGY and blank:
        return ""
    return kit.text_of(kit.openai_checked(message, finish))


def on_message(text: str) -> None:
    response = kit.retry(lambda: generate(text))
    send_to_channel(response)


def main() -> None:
    try:
        on_message("Hello, how is your day?")
    except ChannelError:
        print("Ignoring exception in on_message", file=sys.stderr)
        traceback.print_exc()


kit.run(main)
