"""When the provider is merely slow to send its first chunk, the agent shows an alarming warning although nothing is
about to fail.

https://github.com/coder/coder/pull/25905
"""

import sys
import threading

import kit

GRACE = kit.TIMEOUT / 2


def warn():
    print("Warning: the response is unusually slow to start, and something may be wrong.", file=sys.stderr)


def until_first_event(stream, timer):
    for data in stream:
        timer.cancel()
        yield data


def attempt():
    timer = threading.Timer(GRACE, warn)
    if kit.BUGGY:
        timer.start()
    try:
        reply = kit.openai_send([kit.user("Explain what a workspace template is.")], stream=True)
        stream = until_first_event(kit.events(reply), timer)
        return kit.text_of(kit.openai_checked(*kit.openai_assemble(stream)))
    finally:
        timer.cancel()


def main():
    print("Thinking...", file=sys.stderr)
    return kit.retry(attempt)


kit.run(main)
