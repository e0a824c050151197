"""A validator's failed model call is neither tried again nor recorded as that validator's result, and ends the round.

https://github.com/genlayerlabs/genlayer-studio/issues/445
"""

import kit

VALIDATORS = ("first", "second", "third")


def validate(name):
    prompt = f"As the {name} validator, judge whether a parcel that came in two days met a three-day promise."
    if kit.BUGGY:
        return kit.text_of(kit.chat_once([kit.user(prompt)])), None
    try:
        return kit.ask(prompt), None
    except kit.Fault as fault:
        if not fault.transient:
            raise
        return None, fault


def main():
    report = []
    failures = 0
    for name in VALIDATORS:
        verdict, fault = validate(name)
        failures += fault is not None
        report.append(f"{name}: {verdict}" if fault is None else f"{name} failed: {fault}")
        if failures > len(VALIDATORS) // 2:
            raise kit.Fault("there is no quorum; " + "; ".join(report))
    return "\n".join(report)


kit.run(main)
