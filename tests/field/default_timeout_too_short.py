"""The default timeout is half of what it should be, so a slow but healthy model never gets to answer.

https://github.com/ahyatt/llm/pull/18
"""

import kit

# The report's 5 and 10 seconds, scaled down.
TIMEOUT = kit.TIMEOUT / 2 if kit.BUGGY else kit.TIMEOUT


def main():
    return kit.ask("Explain how to descale a kettle.", timeout=TIMEOUT)


kit.run(main)
