"""The relay does not end its chunked response when the backend fails, so its client sees a broken read instead of the
error.

https://github.com/lemonade-sdk/lemonade/pull/1340
"""

import kit


class Sink:
    """The chunked response from the relay to its client."""

    def __init__(self):
        self.chunks = []
        self.done = False

    def read(self):
        if not self.done:
            raise kit.Fault("the relay hung up in the middle of a chunked body")
        return self.chunks


def relay(prompt, sink):
    try:
        sink.chunks.append({"text": kit.ask(prompt, stream=True)})
    except kit.Fault as fault:
        sink.chunks.append({"error": str(fault)})
        if kit.BUGGY:
            return
    sink.done = True


def main():
    sink = Sink()
    relay("Describe express delivery.", sink)
    text = ""
    for chunk in sink.read():
        if "error" in chunk:
            raise kit.Fault(chunk["error"])
        text += chunk["text"]
    return text


kit.run(main)
