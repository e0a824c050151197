"""The model library's own exception for a rate limit is not caught, so one 429 crashes the run.

https://github.com/comet-ml/opik/pull/869
"""

import kit


class RateLimitError(Exception):
    """What the model library raises for a 429."""


def completion(prompt):
    try:
        return kit.text_of(kit.chat_once([kit.user(prompt)]))
    except kit.Fault as fault:
        if fault.status == 429:
            raise RateLimitError(str(fault)) from fault
        raise


def score():
    try:
        return completion("Rate this answer from 1 to 5: 'Paris is in France.'")
    except RateLimitError as error:
        if kit.BUGGY:
            raise
        raise error.__cause__ from None


def main():
    return kit.retry(score)


kit.run(main)
