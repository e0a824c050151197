"""Nothing handles a 429, so the first rate limit reaches the caller as a final error.

https://github.com/mutablelogic/go-llm/issues/58
"""

import kit


def again(fault):
    if kit.BUGGY and fault.status == 429:
        return False
    return fault.transient


def main():
    return kit.retry(lambda: kit.claude_once("Explain how to descale a kettle."), again)


kit.run(main)
