"""The client neither retries nor pauses, so under a rate limit all remaining findings fail at once and are skipped.

https://github.com/PhonePe/thorfinn/pull/2
"""

import kit

FINDINGS = ["an exported activity", "a hard-coded token", "a world-readable file", "an unused permission"]


def verify(finding: str) -> str:
    prompt = f"A scanner found {finding} in an app. Is it a true positive?"
    attempts = 1 if kit.BUGGY else kit.ATTEMPTS
    return kit.retry(lambda: kit.text_of(kit.chat_once([kit.user(prompt)])), attempts=attempts)


def main() -> None:
    skipped = 0
    for finding in FINDINGS:
        try:
            print(f"{finding}: {verify(finding)}")
        except kit.Fault as fault:
            if not kit.BUGGY:
                raise kit.Fault(f"the scan stopped because {finding} could not be verified: {fault}") from fault
            print(f"{finding}: LLM ERROR - could not verify, skipping ({fault})")
            skipped += 1
    print(f"{len(FINDINGS) - skipped} of {len(FINDINGS)} findings verified")


kit.run(main)
