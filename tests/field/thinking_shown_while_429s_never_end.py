"""Rate limit errors are retried for hours behind a 'Thinking...' notice, with no limit and no message.

https://github.com/google-gemini/gemini-cli/issues/27665
"""

import sys
import time

import kit
import kit_gemini


def generate():
    return kit_gemini.checked("".join(kit_gemini.generate_parts("Suggest a change to the README.")), "STOP")


def main():
    print("Thinking...", file=sys.stderr)
    while True:
        try:
            return kit.retry(generate)
        except kit.Fault as fault:
            if not (kit.BUGGY and fault.status == 429):
                raise
            time.sleep(max(fault.wait, 2.0))


kit.run(main)
