"""A judge reply that cannot be parsed is handled as an ordinary policy block, so the user gets the standard refusal and
no sign of a failure.

https://github.com/NVIDIA-NeMo/Guardrails/pull/2386
"""

import json

import kit

PROMPT = 'Is the call get_order(7) safe? Answer as JSON: {"safe": true or false}'
REFUSAL = "I'm sorry, I can't respond to that."


def parse(text):
    try:
        safe = json.loads(text)["safe"]
    except (ValueError, LookupError, TypeError):
        return None
    return safe if isinstance(safe, bool) else None


def is_safe():
    text = kit.text_of(kit.chat_once([kit.user(PROMPT)]))
    safe = parse(text)
    if safe is None and not kit.BUGGY:
        raise kit.Fault("the safety check failed: the judge's reply holds no verdict")
    return bool(safe)


def main():
    if not kit.retry(is_safe):
        return REFUSAL
    return "The call get_order(7) is approved."


kit.run(main)
