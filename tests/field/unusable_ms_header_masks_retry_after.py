"""The mere presence of retry-after-ms settles the wait, so when it cannot be parsed the valid Retry-After beside it is
ignored for a short backoff.

https://github.com/openclaw/openclaw/pull/111353
"""

import kit
import kit_responses
from kit import retry_after


def first_present(headers):
    milliseconds = headers.get("retry-after-ms")
    if milliseconds is None:
        return retry_after(headers)
    try:
        return float(milliseconds) / 1000
    except ValueError:
        return 0.0


def answer_once():
    reply = kit_responses.create("Describe our returns policy.")
    return kit_responses.final_text(kit.read_json(reply))


def main():
    if kit.BUGGY:
        kit.retry_after = first_present
    return kit.retry(answer_once)


kit.run(main)
