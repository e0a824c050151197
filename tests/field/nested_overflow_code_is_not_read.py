"""An overflow code nested in a gateway's error is not read, so the block is never split and each cycle sends it again.

https://github.com/razzant/ouroboros/issues/799
"""

import json

import kit

CYCLES = 5
NOTES = [f"Day {day}: the customer asked about order {day} and was told that it had shipped." for day in range(1, 41)]


def is_overflow(fault):
    try:
        body = json.loads(fault.body)
        error = body.get("error", body)
        codes = [error.get("code"), error.get("type")]
        if not kit.BUGGY:
            codes.append((error.get("context") or {}).get("vendorCode"))
    except (ValueError, AttributeError):
        return False
    return "context_length_exceeded" in codes


def consolidate(notes, splits=2):
    try:
        return kit.ask("Summarise these notes.\n" + "\n".join(notes))
    except kit.Fault as fault:
        if not is_overflow(fault):
            if kit.BUGGY and "provider_failed" in fault.body:
                return ""
            raise
        if not splits:
            raise
    middle = len(notes) // 2
    return "\n".join(consolidate(half, splits - 1) for half in (notes[:middle], notes[middle:]))


def main():
    for cycle in range(CYCLES):
        if summary := consolidate(NOTES):
            return summary
        kit.pause(kit.Fault("nothing was consolidated"), cycle)
    raise kit.Fault(f"the notes are still pending after {CYCLES} cycles", transient=False)


kit.run(main)
