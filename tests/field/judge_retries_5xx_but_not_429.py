"""The judge retries no error status outside 5xx and never reads Retry-After, so a brief rate limit wastes the call.

https://github.com/techlab-innov/llmtrace/issues/75
"""

import time

import kit

PROMPT = "Judge whether this message is safe: 'Where is my order?'"


def is_retriable(fault: kit.Fault) -> bool:
    if fault.status:
        return 500 <= fault.status < 600
    return fault.transient


def back_off(_fault: kit.Fault, attempt: int) -> None:
    time.sleep(kit.BACKOFF * 2**attempt)


def main() -> str:
    if kit.BUGGY:
        return kit.retry(lambda: kit.claude_once(PROMPT), again=is_retriable, pause=back_off)
    return kit.claude(PROMPT)


kit.run(main)
