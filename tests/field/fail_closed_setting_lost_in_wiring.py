"""A guardrail's fail-closed setting is dropped when the configuration is wired, so a failed evaluator costs one warning
and the request is dispatched unchecked.

https://github.com/langwatch/tasks/issues/430
"""

import sys
from dataclasses import dataclass

import kit

BUNDLE = [{"id": "no-personal-data", "failure_mode": "fail_closed"}]


@dataclass
class Entry:
    id: str
    fail_closed: bool = False


def wired(item):
    if kit.BUGGY:
        return Entry(item["id"])
    return Entry(item["id"], item["failure_mode"] == "fail_closed")


def enforce(entry, prompt):
    try:
        verdict = kit.claude(f"Start your reply with 'Allowed' if this meets the policy {entry.id}: {prompt}")
    except kit.Fault as fault:
        if entry.fail_closed:
            raise kit.Fault(f"503 guardrail_upstream_unavailable: {fault}") from fault
        print(f"WARN guardrail {entry.id} failed: {fault}", file=sys.stderr)
        return
    if not verdict.strip().lower().startswith("allowed"):
        raise kit.Fault(f"blocked by the guardrail {entry.id}: {verdict[:200]}")


def main():
    prompt = "Can I return a lamp after three weeks?"
    for item in BUNDLE:
        enforce(wired(item), prompt)
    return kit.ask(prompt)


kit.run(main)
