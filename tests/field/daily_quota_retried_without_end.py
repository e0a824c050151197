"""A 429 for a spent daily quota is retried at a fixed interval, and each exhausted call is followed by a new one."""

import re
import time

from kit import BUGGY, GET_ORDER, Fault, chat_once, converse, retry, run

DAILY = re.compile(r"per.?day|daily|\b[TR]PD\b", re.IGNORECASE)
QUOTA_ATTEMPTS = 3
QUOTA_WAIT = 1.0  # Stands for ten minutes.


def daily_quota(fault):
    return fault.status == 429 and bool(DAILY.search(fault.body))


def call(messages, options):
    def again(fault):
        return fault.transient and not daily_quota(fault)

    return retry(
        lambda: retry(lambda: chat_once(messages, **options), again),
        daily_quota,
        lambda fault, attempt: time.sleep(QUOTA_WAIT),
        QUOTA_ATTEMPTS if BUGGY else 1,
    )


def chat(messages, **options):
    while True:
        try:
            return call(messages, options)
        except Fault as fault:
            if not daily_quota(fault):
                raise
            if not BUGGY:
                raise Fault(f"paused until the daily quota resets: {fault}", transient=False) from fault


def main():
    return converse("Look up order 7.", [GET_ORDER], chat=chat)


run(main)
