"""The test for client errors comes before the one for rate limits, so a 429 is never retried.

https://github.com/cleanlab/cleanlab-studio/pull/198
"""

import kit


def worth_retrying(fault):
    if kit.BUGGY and fault.status == 429:
        return False
    return fault.transient


def main():
    messages = [kit.user("Is this review positive? 'The kettle is quick and quiet.'")]
    return kit.retry(lambda: kit.text_of(kit.chat_once(messages)), worth_retrying)


kit.run(main)
