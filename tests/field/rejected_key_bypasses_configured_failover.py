"""A rejected key counts as a permanent error that skips failover, so every report job fails though another provider is
configured.

https://github.com/JohannesSchulz97/openclaw-agents/issues/194
"""

import sys

import kit
import kit_gemini

JOBS = ["Write today's developer report.", "Write today's team report."]


def primary(prompt):
    return kit.retry(lambda: kit_gemini.checked("".join(kit_gemini.generate_parts(prompt)), "STOP"))


def is_auth_failure(fault):
    return fault.status in (401, 403) or "API_KEY_INVALID" in fault.body


def may_fail_over(fault):
    if is_auth_failure(fault):
        return not kit.BUGGY
    return fault.transient or fault.status in (402, 404, 429)


def main():
    ask = primary
    for job in JOBS:
        try:
            report = ask(job)
        except kit.Fault as fault:
            if ask is not primary or not may_fail_over(fault):
                raise
            print(f"Gemini failed, so the fallback model takes over: {fault}", file=sys.stderr)
            ask = kit.ask
            report = ask(job)
        print(report)


kit.run(main)
