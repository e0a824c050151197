"""The model plugin logs a gateway error and returns nothing without a retry, so the robot takes no action on that
input.

https://github.com/OpenMind/OM1/pull/1360
"""

import sys

import kit

GATEWAY_ERRORS = (502, 503, 504)


def worth_retrying(fault):
    if kit.BUGGY and fault.status in GATEWAY_ERRORS:
        return False
    return fault.transient


def decide(heard):
    messages = [kit.user(f"You are a shop robot. You heard: {heard} What do you say?")]
    try:
        return kit.retry(lambda: kit.text_of(kit.chat_once(messages)), worth_retrying)
    except kit.Fault as fault:
        if not (kit.BUGGY and fault.status in GATEWAY_ERRORS):
            raise
        print(f"model API error: {fault}", file=sys.stderr)
        return None


def main():
    return decide("Where are the kettles?")


kit.run(main)
