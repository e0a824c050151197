"""A spent daily quota is retried like any rate limit, so the query hangs for minutes (here 6 s) before the error shows.

https://github.com/google-gemini/gemini-cli/issues/10925
"""

import kit
import kit_gemini

ATTEMPTS = 6


def generate() -> str:
    text = "".join(kit_gemini.generate_parts("List the steps to set up this project."))
    return kit_gemini.checked(text, "STOP")


def should_retry(fault: kit.Fault) -> bool:
    return fault.transient or fault.status == 429


def main() -> str:
    if kit.BUGGY:
        return kit.retry(generate, again=should_retry, attempts=ATTEMPTS)
    return kit.retry(generate)


kit.run(main)
