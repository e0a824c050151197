"""While a slow model is working the user is shown nothing, and cannot tell whether the agent is alive.

https://github.com/openclaw/openclaw/issues/3161
"""

import sys
import threading

import kit

QUIET_LIMIT = 1.0


def acknowledge():
    print("Still on it; the model is slower than usual.", file=sys.stderr, flush=True)


def main():
    timer = threading.Timer(QUIET_LIMIT, acknowledge)
    if not kit.BUGGY:
        timer.start()
    try:
        return kit.claude("Plan next month's stock order.")
    finally:
        timer.cancel()


kit.run(main)
