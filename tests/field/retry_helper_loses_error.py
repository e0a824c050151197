"""On an error that it will not retry, the retry helper raises its own bookkeeping in place of that error.

https://github.com/elie222/inbox-zero/pull/3517
"""

import kit


class Attempt:
    """What the retry loop hands to its callback."""

    def __init__(self, error):
        self.error = error


def on_failure(attempt):
    if attempt.error.transient:
        return True
    raise kit.Fault(attempt) if kit.BUGGY else attempt.error


def main():
    messages = [kit.user("Sort this email: your kettle has shipped.")]
    return kit.retry(lambda: kit.text_of(kit.chat_once(messages)), again=lambda fault: on_failure(Attempt(fault)))


kit.run(main)
