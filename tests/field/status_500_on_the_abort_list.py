"""An internal server error from the model is among the errors that are never retried, so one 500 ends the run.

https://github.com/SWE-agent/mini-swe-agent/pull/187
"""

import kit

NEVER_RETRIED = {500} if kit.BUGGY else set()


def worth_retrying(fault):
    return fault.transient and fault.status not in NEVER_RETRIED


def chat(messages, **options):
    return kit.retry(lambda: kit.chat_once(messages, **options), worth_retrying)


def main():
    return kit.converse("What state is order 7 in?", [kit.GET_ORDER], chat=chat)


kit.run(main)
