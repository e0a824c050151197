"""A rate limit ends the task at once with the provider's raw error, with no wait and no retry.

https://github.com/ovh/shai/issues/105
"""

import kit


def worth_retrying(fault):
    if kit.BUGGY and fault.status == 429:
        return False
    return fault.transient


def step():
    message = kit.chat_once([kit.user("Suggest a folder structure for a small website.")])
    return kit.text_of(message)


def main():
    return kit.retry(step, worth_retrying)


kit.run(main)
