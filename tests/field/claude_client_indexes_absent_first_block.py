"""The client returns the text of the first content block unchecked, so an empty content list raises IndexError.

https://github.com/alexzhang13/rlm/pull/181
"""

import kit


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


def completion(prompt):
    blocks = kit.retry(lambda: create(prompt))
    if kit.BUGGY:
        return blocks[0]["text"]
    return joined(blocks)


def main():
    return completion("Explain in one sentence what recursion is.")


kit.run(main)
