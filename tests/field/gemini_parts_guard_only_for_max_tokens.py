"""A Gemini candidate without parts is expected only for MAX_TOKENS, so any other finish reason crashes the client.

https://github.com/neuron-core/neuron-ai/pull/447
"""

import re

import kit
import kit_gemini

PROMPT = "Describe our best-selling teapot."


def fetch():
    try:
        return kit_gemini.generate(PROMPT)
    except kit.Fault as fault:
        if delay := re.search(r'"retryDelay":\s*"([\d.]+)s"', fault.body):
            fault.wait = max(fault.wait, float(delay[1]))
        raise


def main():
    for attempt in range(kit.ATTEMPTS):
        try:
            with kit.as_faults():
                payload = fetch()
            if kit.BUGGY:
                candidate = payload["candidates"][0]
                content = candidate.get("content", {})
                if "parts" not in content and candidate.get("finishReason") == "MAX_TOKENS":
                    raise kit.Fault("the token limit left no room for an answer", transient=False)
                payload = {"candidates": [{**candidate, "content": {"parts": content["parts"]}}]}
            with kit.as_faults():
                return kit_gemini.answer_in(payload)
        except kit.Fault as fault:
            if not fault.transient or attempt == kit.ATTEMPTS - 1:
                raise
            kit.pause(fault, attempt)


kit.run(main)
