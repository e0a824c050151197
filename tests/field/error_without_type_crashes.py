"""The error handler assumes that every JSON error has a type, and crashes on one that does not.

https://github.com/simonw/llm-mistral/pull/25
"""

import json

import kit


def describe(fault):
    try:
        payload = json.loads(fault.body)
    except ValueError:
        return str(fault)
    error = payload.get("error", payload) if isinstance(payload, dict) else None
    if not fault.status or not isinstance(error, dict):
        return str(fault)
    kind = error["type"] if kit.BUGGY else error.get("type", "error")
    return f"{kind}: {fault}"


def main():
    for attempt in range(kit.ATTEMPTS):
        try:
            with kit.as_faults():
                return kit.text_of(kit.chat_once([kit.user("Summarise our returns policy.")]))
        except kit.Fault as fault:
            reason = describe(fault)
            if not fault.transient or attempt == kit.ATTEMPTS - 1:
                raise kit.Fault(reason) from fault
            kit.pause(fault, attempt)


kit.run(main)
