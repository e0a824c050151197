"""The empty result of a failed summary call is cached like a good one, so later traces with that prompt never get a
summary.

https://github.com/lmnr-ai/lmnr/pull/1610
"""

import sys
import time

import kit

LIFETIME = 30 * 24 * 3600
SYSTEM_PROMPT = "You are the shop's assistant. Help with orders and refunds."
CACHE = {}


def summarise(prompt):
    summary, expiry = CACHE.get(prompt, ("", 0))
    if time.time() < expiry:
        return summary
    try:
        summary = kit.ask(f"Summarise this system prompt: {prompt}")
    except kit.Fault as fault:
        if not kit.BUGGY:
            raise
        print(f"warning: the summary failed: {fault}", file=sys.stderr)
    CACHE[prompt] = (summary, time.time() + LIFETIME)
    return summary


def main():
    failed = []
    for trace in ("trace-1", "trace-2"):
        try:
            print(f"{trace}: {summarise(SYSTEM_PROMPT)}")
        except kit.Fault as fault:
            failed.append(f"{trace}: {fault}")
            if not fault.transient or fault.wait:
                break
    if failed:
        raise kit.Fault("not every trace was summarised: " + "; ".join(failed))


kit.run(main)
