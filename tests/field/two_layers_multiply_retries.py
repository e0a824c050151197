"""The agent and its model call both retry, so the attempts multiply.

https://github.com/barun-saha/kodeagent/issues/95
"""

import kit

# The flaw shows in the pauses, which have to stand out from the delays of a busy machine.
kit.BACKOFF = 0.5


def main():
    attempts = kit.ATTEMPTS if kit.BUGGY else 1
    return kit.retry(lambda: kit.ask("Work out 15% of 240."), attempts=attempts)


kit.run(main)
