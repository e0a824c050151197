"""A rate limit error is not counted among the retryable errors, so the step fails at the first one.

https://github.com/julep-ai/julep/issues/741
"""

import kit


def retryable(fault: kit.Fault) -> bool:
    if kit.BUGGY and fault.status == 429:
        return False
    return fault.transient


def prompt_step() -> str:
    return kit.text_of(kit.chat_once([kit.user("Write a slogan for a kettle.")]))


def main() -> str:
    return kit.retry(prompt_step, again=retryable)


kit.run(main)
