"""An empty content list raises IndexError while a node's result is summarised, and the plain fallback never runs.

https://github.com/aden-hive/hive/pull/3011
"""

import json
import sys

import kit

NODE_OUTPUT = {"leads_found": 12, "emails_drafted": 3}


def create(prompt):
    """One attempt at a message. Returns its content blocks."""
    payload = kit.read_json(kit.anthropic_send([kit.user(prompt)]))
    kit.reject_error(payload)
    blocks = list(payload["content"])
    if blocks or not kit.BUGGY:
        kit.anthropic_checked(joined(blocks), payload["stop_reason"])
    return blocks


def joined(blocks):
    return "".join(block["text"] for block in blocks if block["type"] == "text")


def summarise(output):
    blocks = kit.retry(lambda: create(f"Summarise this result in one sentence: {json.dumps(output)}"))
    return blocks[0]["text"] if kit.BUGGY else joined(blocks)


def main():
    try:
        return summarise(NODE_OUTPUT)
    except kit.Fault as fault:
        print(f"warning: the summary failed, so the raw result follows: {fault}", file=sys.stderr)
        return "\n".join(f"{key}: {value}" for key, value in NODE_OUTPUT.items())


kit.run(main)
