"""A workflow whose agents all came back with nothing still reports that it completed.

https://github.com/QuintinShaw/pi-dynamic-workflows/pull/182
"""

import json
import sys

import kit

TOPICS = ("pricing", "delivery", "returns")


def agent(topic: str) -> str | None:
    """An agent's report. A recoverable failure gives None, so that one agent cannot sink the rest."""
    try:
        message = kit.retry(lambda: attempt(topic))
    except kit.Fault as fault:
        if not fault.transient:
            raise
        print(f"log: agent {topic} returned null: {fault}", file=sys.stderr)
        return None
    return message


def attempt(topic: str) -> str:
    reply = kit.openai_send([kit.user(f"Review the shop's {topic} policy in one line.")])
    message, finish = kit.openai_whole(reply)
    if finish == "length" and not message.get("content"):
        raise kit.Fault("the output cap left the answer empty")
    return kit.text_of(kit.openai_checked(message, finish))


def main() -> str:
    reports = {topic: agent(topic) for topic in TOPICS}
    missing = [topic for topic, report in reports.items() if report is None]
    if kit.BUGGY or not missing:
        return json.dumps({"status": "completed", "reports": reports})
    if len(missing) == len(TOPICS):
        raise kit.Fault(f"the workflow has no usable results: all {len(TOPICS)} agents returned nothing")
    print(json.dumps({"status": "partial", "reports": reports}))
    raise kit.Fault(f"these agents returned nothing: {', '.join(missing)}")


kit.run(main)
