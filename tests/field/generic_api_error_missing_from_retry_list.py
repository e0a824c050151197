"""The list of error classes to retry leaves out the generic API error, so a passing server error fails the labelling
job.

https://github.com/HumanSignal/Adala/pull/364
"""

import kit

NAMED = {0: "BadResponse", 408: "Timeout", 429: "RateLimitError", 503: "ServiceUnavailableError"}
RETRIED = set(NAMED.values())
if not kit.BUGGY:
    RETRIED.add("APIError")


def again(fault):
    return fault.transient and NAMED.get(fault.status, "APIError") in RETRIED


def main():
    messages = [kit.user("Label the sentiment of this review: the kettle came a day early and works well.")]
    return kit.retry(lambda: kit.text_of(kit.chat_once(messages)), again)


kit.run(main)
