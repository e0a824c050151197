"""The test for a retryable server error does not recognise Gemini's overloaded message or a failed fetch, so both end
the run at once.

https://github.com/CitizensFoundation/policy-synth/pull/90
"""

import kit
import kit_gemini

SERVER_ERRORS = ("http 500", "internal", "bad gateway", "gateway timeout", "timed out")


def generate(prompt):
    text = "".join(kit_gemini.generate_parts(prompt))
    return kit_gemini.checked(text, "STOP")


def retryable(fault):
    if not kit.BUGGY:
        return fault.transient
    # The Gemini client's errors have no status where this code looks for one, which leaves only their wording.
    text = str(fault).lower()
    if fault.status >= 500 or text.startswith("the connection failed"):
        return any(phrase in text for phrase in SERVER_ERRORS)
    return fault.transient


def main():
    return kit.retry(lambda: generate("Propose a policy for late deliveries."), again=retryable)


kit.run(main)
