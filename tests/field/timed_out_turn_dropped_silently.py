"""A turn whose stream timed out has no final text, so the gateway drops it and the user is told nothing.

https://github.com/NousResearch/hermes-agent/pull/95335
"""

import re

import kit


def run_turn(prompt):
    try:
        return {"failed": False, "response": kit.ask(prompt, stream=True)}
    except kit.Fault as fault:
        if fault.status or not re.search("stalled|timed out|never ends", str(fault)):
            raise
        return {"failed": True, "response": "", "reason": str(fault)}


def main():
    outcome = run_turn("Write a reminder about an unpaid invoice.")
    if outcome["failed"] and not kit.BUGGY:
        raise kit.Fault(f"the model timed out, so please send your message again: {outcome['reason']}")
    return outcome["response"] or None


kit.run(main)
