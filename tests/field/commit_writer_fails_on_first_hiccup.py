"""The commit message writer gives up at the first timeout, network error, rate limit or server error.

https://github.com/ragnarok22/gsmart/issues/361
"""

import kit

DIFF = "-TIMEOUT = 5\n+TIMEOUT = 30"


def again(fault):
    in_transit = fault.status or str(fault).startswith("the connection failed")
    return fault.transient and not (kit.BUGGY and in_transit)


def main():
    return kit.retry(lambda: kit.claude_once(f"Write a commit message for this change:\n{DIFF}"), again)


kit.run(main)
