"""The retry logic knows only some kinds of failure, so a temporary error that the model replies with stops the agent.

https://github.com/ai-christianson/RA.Aid/issues/167
"""

import kit


def retryable(fault):
    if kit.BUGGY and fault.body and not fault.status:
        return False
    return fault.transient


def complete(messages, **options):
    return kit.retry(lambda: kit.chat_once(messages, **options), retryable)


def main():
    return kit.converse("Research which kettles the catalogue has.", [kit.SEARCH], chat=complete)


kit.run(main)
