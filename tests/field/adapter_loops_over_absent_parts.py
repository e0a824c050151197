"""The Gemini adapter iterates over the content's parts without checking for None, and crashes with a TypeError.

https://github.com/handley-lab/mcp-handley-lab/pull/229
"""

import kit
import kit_gemini

PROMPT = "Describe a desk lamp in two sentences."


def fetch():
    candidate = kit_gemini.candidate_of(kit_gemini.generate(PROMPT))
    if not candidate:
        raise kit.Fault("the reply has no candidates")
    return candidate


def text_of(candidate):
    content = candidate.get("content")
    if content is None:
        return ""
    parts = content.get("parts")
    if parts is None and not kit.BUGGY:
        return ""
    return "".join(part.get("text", "") for part in parts if not part.get("thought"))


def main():
    for attempt in range(kit.ATTEMPTS):
        try:
            with kit.as_faults():
                candidate = fetch()
            return kit_gemini.checked(text_of(candidate), candidate.get("finishReason"))
        except kit.Fault as fault:
            if not fault.transient or attempt == kit.ATTEMPTS - 1:
                raise
            kit.pause(fault, attempt)


kit.run(main)
