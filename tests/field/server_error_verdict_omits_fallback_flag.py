"""A real 500 or 502 is classed as retryable but not as grounds for fallback, so the configured second provider is never
tried.

https://github.com/NousResearch/hermes-agent/pull/33106
"""

from dataclasses import dataclass

import kit

PROMPT = "Draft a two-line note that tells a customer their order has shipped."


@dataclass
class Verdict:
    retryable: bool
    should_fallback: bool = False


def classify(fault):
    if fault.status in (500, 502):
        if "invalid_request" in fault.body:
            return Verdict(retryable=False, should_fallback=True)
        if kit.BUGGY:
            return Verdict(retryable=fault.transient)
    return Verdict(retryable=fault.transient, should_fallback=fault.transient or bool(fault.status))


def primary():
    return kit.text_of(kit.chat_once([kit.user(PROMPT)]))


def main():
    try:
        return kit.retry(primary, again=lambda fault: classify(fault).retryable)
    except kit.Fault as fault:
        if not classify(fault).should_fallback:
            raise
    return kit.claude(PROMPT)


kit.run(main)
