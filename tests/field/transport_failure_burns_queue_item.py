"""A queue item whose model call fails in transport is marked processed, with the error only recorded on it, so it is
never retried and silently goes missing.

https://github.com/plastic-labs/honcho/issues/963
"""

from dataclasses import dataclass

import kit

MESSAGES = ["I live in Porto.", "I keep two cats."]


@dataclass
class Item:
    message: str
    processed: bool = False
    attempts: int = 0
    error: str = ""


def process(item, representation):
    item.attempts += 1
    try:
        reply = kit.chat_once([kit.user(f"What does this say about its writer? {item.message}")])
        representation.append(kit.text_of(reply))
    except kit.Fault as fault:
        if not kit.BUGGY and fault.transient and item.attempts < kit.ATTEMPTS:
            kit.pause(fault, item.attempts - 1)
            return
        item.error = str(fault)
    item.processed = True


def main():
    queue = [Item(message) for message in MESSAGES]
    representation = []
    for item in queue:
        while not item.processed:
            process(item, representation)
        if item.error and not kit.BUGGY:
            raise kit.Fault(f"the message {item.message!r} was not processed: {item.error}")
    return "\n".join(["The queue is drained. Known about the peer:", *representation])


kit.run(main)
