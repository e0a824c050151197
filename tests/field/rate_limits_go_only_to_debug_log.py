"""Rate limits are retried for up to an hour (here 12 s) behind 'Thinking...', and appear only in the debug log.

https://github.com/google-gemini/gemini-cli/issues/26911
"""

import logging
import sys
import time

import kit
import kit_gemini

PATIENCE = 12.0
LOG = logging.getLogger("client")


def generate() -> str:
    text = "".join(kit_gemini.generate_parts("Explain what this repository does."))
    return kit_gemini.checked(text, "STOP")


def generate_through_rate_limits(deadline: float) -> str:
    while True:
        try:
            return generate()
        except kit.Fault as fault:
            if fault.status != 429 or not fault.transient:
                raise
            LOG.debug("retrying after %s", fault)
            if time.monotonic() > deadline:
                raise kit.Fault("the request made no progress", transient=False) from fault
            time.sleep(min(max(fault.wait, 1.0), PATIENCE))


def announce_and_pause(fault: kit.Fault, attempt: int) -> None:
    print(f"warning: attempt {attempt + 1} failed: {fault}", file=sys.stderr, flush=True)
    kit.pause(fault, attempt)


def main() -> str:
    print("Thinking...", file=sys.stderr, flush=True)
    if kit.BUGGY:
        deadline = time.monotonic() + PATIENCE
        return kit.retry(lambda: generate_through_rate_limits(deadline))
    return kit.retry(generate, pause=announce_and_pause)


kit.run(main)
