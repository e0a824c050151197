"""A model call that times out is repeated at once with the same short limit, and after three attempts the user gets the
raw internal error.

https://github.com/dataelement/Clawith/issues/44
"""

import sys

import kit

MESSAGES = [kit.user("Summarise the week's customer feedback.")]


def timed_out(fault):
    return not fault.status and "timed out" in str(fault)


def main():
    timeouts = 0

    def attempt():
        nonlocal timeouts
        limit = kit.TIMEOUT if kit.BUGGY else kit.TIMEOUT + timeouts
        try:
            return kit.text_of(kit.chat_once(MESSAGES, timeout=limit))
        except kit.Fault as fault:
            timeouts += timed_out(fault)
            raise

    def again(fault):
        return fault.transient and not (kit.BUGGY and timeouts >= 3)

    def pause(fault, number):
        if not (kit.BUGGY and timed_out(fault)):
            kit.pause(fault, number)

    try:
        return kit.retry(attempt, again, pause)
    except kit.Fault as fault:
        if not timed_out(fault):
            raise
        if kit.BUGGY:
            sys.exit(f"[model call] {fault.__cause__!r} after {timeouts} attempts")
        raise kit.Fault("the model service is busy and the request timed out; please try again soon") from fault


kit.run(main)
