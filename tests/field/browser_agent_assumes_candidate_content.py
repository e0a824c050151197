"""The agent takes the parts from a Gemini candidate's content without checking that there is any, and crashes.

https://github.com/browserbase/stagehand/pull/1379
"""

import re

import kit
import kit_gemini

PROMPT = "The browser shows the checkout page. What should happen next?"


def fetch():
    try:
        return kit_gemini.generate(PROMPT)
    except kit.Fault as fault:
        if delay := re.search(r'"retryDelay":\s*"([\d.]+)s"', fault.body):
            fault.wait = max(fault.wait, float(delay[1]))
        raise


def process(candidate):
    content = candidate.get("content") if kit.BUGGY else candidate.get("content") or {}
    parts = content.get("parts") if kit.BUGGY else content.get("parts") or []
    text = "".join(part.get("text") or "" for part in parts if not part.get("thought"))
    return kit_gemini.checked(text, candidate.get("finishReason"))


def main():
    for attempt in range(kit.ATTEMPTS):
        try:
            with kit.as_faults():
                candidate = kit_gemini.candidate_of(fetch())
                if not candidate:
                    raise kit.Fault("the reply has no candidate")
                if not kit.BUGGY:
                    return process(candidate)
            return process(candidate)
        except kit.Fault as fault:
            if not fault.transient or attempt == kit.ATTEMPTS - 1:
                raise
            kit.pause(fault, attempt)


kit.run(main)
