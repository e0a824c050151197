"""A 429 RESOURCE_EXHAUSTED reply is retried behind the user's back and never shown, even when the quota is spent.

https://github.com/google-gemini/gemini-cli/issues/22988
"""

import sys

import kit
import kit_gemini


def generate():
    return kit_gemini.checked("".join(kit_gemini.generate_parts("Explain what a lock file is for.")), "STOP")


def worth_retrying(fault):
    return fault.transient or (kit.BUGGY and fault.status == 429)


def pause(fault, attempt):
    if not kit.BUGGY:
        print(f"Retrying after: {fault}", file=sys.stderr)
    kit.pause(fault, attempt)


def main():
    try:
        return kit.retry(generate, worth_retrying, pause)
    except kit.Fault as fault:
        if kit.BUGGY and fault.status == 429:
            raise kit.Fault("the request could not be completed") from None
        raise


kit.run(main)
