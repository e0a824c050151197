"""A stream that times out midway is retried without cancelling its speech, so both takes play and share one message.

https://github.com/livekit/agents/issues/1238
"""

import itertools
import json

import kit


class Speaker:
    """Mixes all the tracks that are playing into what the caller hears."""

    def __init__(self):
        self.tracks = []

    def new_track(self):
        self.tracks.append([])
        return self.tracks[-1]

    def interrupt(self):
        self.tracks.clear()

    def heard(self):
        frames = itertools.zip_longest(*self.tracks, fillvalue="")
        return "".join("".join(frame) for frame in frames)


def voiced(stream, track):
    for data in stream:
        if data != "[DONE]":
            for choice in json.loads(data).get("choices") or []:
                if text := (choice.get("delta") or {}).get("content"):
                    track.append(text)
        yield data


def take(speaker):
    reply = kit.openai_send([kit.user("Tell the caller when the shop opens.")], stream=True)
    stream = voiced(kit.events(reply), speaker.new_track())
    kit.text_of(kit.openai_checked(*kit.openai_assemble(stream)))


def main():
    speaker = Speaker()

    def attempt():
        if not kit.BUGGY:
            speaker.interrupt()
        take(speaker)

    kit.retry(attempt)
    return speaker.heard()


kit.run(main)
