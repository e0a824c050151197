"""Only the opening of a stream is retried, so an overload partway through a completion fails the whole autofix run.

https://github.com/getsentry/seer/pull/1675
"""

import kit


def open_stream(prompt):
    return kit.anthropic_send([kit.user(prompt)], stream=True)


def consume(reply):
    with kit.as_faults():
        return kit.anthropic_checked(*kit.anthropic_assemble(kit.events(reply)))


def complete(prompt):
    if kit.BUGGY:
        reply = kit.retry(lambda: open_stream(prompt))
        return consume(reply)
    return kit.retry(lambda: consume(open_stream(prompt)))


def main():
    cause = complete("Find the root cause of a KeyError in checkout.py.")
    return complete(f"Propose a fix for this root cause: {cause}")


kit.run(main)
