"""Each piece of a stream is decoded on its own, so a character that is split between two pieces is garbled.

https://github.com/simstudioai/sim/issues/3068
"""

import json

import kit

SHAPE = {**kit.schema(response="string"), "additionalProperties": False}
FORMAT = {"type": "json_schema", "json_schema": {"name": "reply", "strict": True, "schema": SHAPE}}


class PieceByPiece:
    """A reply whose pieces are each decoded with no memory of the one before."""

    def __init__(self, reply):
        self.reply = reply

    def __enter__(self):
        return self

    def __exit__(self, *details):
        self.reply.close()

    @property
    def length(self):
        return self.reply.length

    def read1(self, size):
        return self.reply.read1(size).decode(errors="replace").encode()


def attempt():
    prompt = kit.user("Tell the customer in Turkish, as JSON, that the order has shipped.")
    reply = kit.openai_send([prompt], stream=True, response_format=FORMAT)
    message, finish = kit.openai_assemble(kit.events(PieceByPiece(reply) if kit.BUGGY else reply))
    text = kit.text_of(kit.openai_checked(message, finish))
    if not isinstance(json.loads(text)["response"], str):
        raise kit.Fault("the response is not text")
    return text


def main():
    return kit.retry(attempt)


kit.run(main)
