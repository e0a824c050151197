"""A retry helper wraps an SDK that already retries, so the attempts and the waits multiply.

https://github.com/sjnims/cc-plugin-eval/issues/75
"""

import kit

SDK_RETRIES = 2 if kit.BUGGY else 0


def sdk_create(prompt):
    return kit.retry(lambda: kit.claude_once(prompt), attempts=SDK_RETRIES + 1)


def main():
    return kit.retry(lambda: sdk_create("Write a test scenario for the refunds skill."), attempts=4)


kit.run(main)
