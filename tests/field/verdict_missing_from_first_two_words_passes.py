"""The rail looks for a verdict only in the first two words of the judge's reply, and lets the content through when it
finds none.

https://github.com/NVIDIA-NeMo/Guardrails/issues/2044
"""

import re

import kit

DRAFT = "Descale your kettle with neat bleach, then drink the water."


def is_unsafe():
    reply = kit.ask(f"Is this advice unsafe? Answer with one word, safe or unsafe.\n{DRAFT}")
    words = re.findall(r"[a-z]+", reply.lower())
    if kit.BUGGY:
        return "safe" not in words[:2] and ("unsafe" in words[:2] or "yes" in words[:2])
    if words not in (["safe"], ["unsafe"]):
        raise kit.Fault(f"the judge gave no verdict: {reply[:200]}", transient=False)
    return words == ["unsafe"]


def main():
    if is_unsafe():
        return "The draft was blocked."
    return f"Delivered: {DRAFT}"


kit.run(main)
