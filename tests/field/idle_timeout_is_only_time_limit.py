"""The only timeout is on a silent connection, so a model call that keeps trickling bytes can run without limit.

https://github.com/onyx-dot-app/onyx/pull/4019
"""

import math
import time

import kit

TIME_LIMIT = 12.0


def attempt():
    started = time.monotonic()
    reply = kit.openai_send([kit.user("Name the key terms in: late parcel refund.")], stream=True)
    try:
        message, finish = kit.openai_assemble(kit.events(reply, math.inf if kit.BUGGY else kit.TIMEOUT))
    except kit.Fault as fault:
        if time.monotonic() - started > kit.LONGEST_REPLY:
            raise kit.Fault(f"the model call timed out after {TIME_LIMIT:.0f} s", transient=False) from fault
        raise
    return kit.text_of(kit.openai_checked(message, finish))


def main():
    kit.LONGEST_REPLY = math.inf if kit.BUGGY else TIME_LIMIT
    return kit.retry(attempt)


kit.run(main)
