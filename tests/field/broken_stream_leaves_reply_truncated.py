"""When the stream dies before its last frame, the fragment stays as the reply and the whole one is never fetched.

https://github.com/antiwork/gumroad/pull/5925
"""

import json
import sys

import kit

MESSAGES = [kit.user("How could my store sell more this month?")]


class Interrupted(Exception):
    """The stream broke after this text, with no error event from the server."""


def stream_once():
    reply = kit.openai_send(MESSAGES, stream=True)
    frames = []
    try:
        for data in kit.events(reply):
            if data == "[DONE]":
                break
            json.loads(data)
            frames.append(data)
    except (kit.Fault, ValueError) as error:
        if not frames:
            raise
        print(f"the stream broke: {error}", file=sys.stderr)
        raise Interrupted(kit.openai_assemble(frames)[0]["content"]) from error
    message, finish = kit.openai_assemble(frames)
    if finish is None and message["content"]:
        raise Interrupted(message["content"])
    return kit.text_of(kit.openai_checked(message, finish))


def main():
    try:
        return kit.retry(stream_once)
    except Interrupted as fragment:
        if kit.BUGGY:
            print(fragment)
            raise kit.Fault("something went wrong with the reply") from None
    # There is no stored conversation to read back here, so the whole reply is asked for instead.
    return kit.retry(lambda: kit.text_of(kit.chat_once(MESSAGES)))


kit.run(main)
