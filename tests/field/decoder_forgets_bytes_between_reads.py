"""Each network read is decoded alone, so a character split between two reads turns into replacement marks.

https://github.com/lobehub/lobehub/pull/18805
"""

import codecs

import kit


class Decoded:
    """A reply whose bytes pass through the agent's decoder before they are split into events."""

    def __init__(self, reply):
        self.reply = reply
        self.decoder = codecs.getincrementaldecoder("utf-8")("replace" if kit.BUGGY else "strict")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.reply.close()

    @property
    def length(self):
        return self.reply.length

    def read1(self, size):
        while data := self.reply.read1(size):
            if text := self.decoder.decode(data, final=kit.BUGGY):
                return text.encode()
        return b""


def attempt():
    reply = kit.openai_send([kit.user("What did the café in Zürich charge, in €?")], stream=True)
    return kit.text_of(kit.openai_checked(*kit.openai_assemble(kit.events(Decoded(reply)))))


def main():
    return kit.retry(attempt)


kit.run(main)
