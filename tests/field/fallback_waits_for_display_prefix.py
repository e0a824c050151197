"""Fallback after spent retries waits for a prefix that only the display adds, so a healthy spare is never tried.

https://github.com/open-gsd/gsd-pi/issues/2031
"""

import sys

import kit

TASK = "Write a short plan for packing order 7."
EXHAUSTED = "Out of retries:"


def display(fault):
    print(f"{EXHAUSTED} {fault}" if fault.transient else fault, file=sys.stderr)


def core_is_done_with(fault):
    """Whether the inner retry loop has given up, so that the fallback may take over."""
    if kit.BUGGY and fault.transient:
        return str(fault).startswith(EXHAUSTED)
    return True


def main():
    try:
        return kit.claude(TASK)
    except kit.Fault as fault:
        display(fault)
        if not core_is_done_with(fault):
            raise kit.Fault(f"the unit was aborted: {fault}") from fault
    return kit.ask(TASK)


kit.run(main)
