"""Fallback is local to a request, so every new request spends its retries on the candidate that has just kept failing.

https://github.com/NVIDIA-NeMo/Switchyard/issues/594
"""

import sys
import time

import kit

QUESTIONS = [f"Write a one-line thank-you note for order {order}." for order in range(1, 6)]
CANDIDATES = {"weak": kit.ask, "strong": kit.claude}
COOLDOWN = 30.0


def route(prompt, resting_until):
    problems = []
    for name, ask in CANDIDATES.items():
        if time.monotonic() < resting_until.get(name, 0.0):
            problems.append(f"{name}: skipped after recent failures")
            continue
        try:
            return ask(prompt)
        except kit.Fault as fault:
            print(f"router: {name} failed: {fault}", file=sys.stderr)
            problems.append(f"{name}: {fault}")
            if not (fault.transient or fault.status):
                raise
            if not kit.BUGGY:
                resting_until[name] = time.monotonic() + max(COOLDOWN, fault.wait)
    raise kit.Fault("no candidate answered: " + "; ".join(problems))


def main():
    resting_until = {}
    return "\n".join(route(question, resting_until) for question in QUESTIONS)


kit.run(main)
