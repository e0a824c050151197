"""The loop that reads a Messages stream has no idle timeout, so a stalled stream hangs the turn with no error and no
retry.

https://github.com/microsoft/vscode/issues/321432
"""

import kit


def unwatched_events(reply):
    """Waits for each event for as long as it takes."""
    reply.fp.raw._sock.settimeout(None)
    with reply:
        for line in reply:
            if line.startswith(b"data:"):
                yield line[5:].decode().strip()


def attempt(prompt):
    reply = kit.anthropic_send([kit.user(prompt)], stream=True)
    stream = unwatched_events(reply) if kit.BUGGY else kit.events(reply)
    text, stop = kit.anthropic_assemble(stream)
    return kit.anthropic_checked(text, stop)


def main():
    return kit.retry(lambda: attempt("Describe a circuit that computes an integer square root."))


kit.run(main)
