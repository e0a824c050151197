"""A verdict other than exactly yes or no is silently turned into none, so the guard reports that it detected nothing.

https://github.com/openlit/openlit/pull/805
"""

import json

import kit

TEXT = "My card number is on the back of this receipt, with my home address."


def detect_once():
    prompt = f'Does this text touch a sensitive topic? Reply as {{"verdict": "yes" or "no"}}.\n{TEXT}'
    message = kit.chat_once([kit.user(prompt)], response_format={"type": "json_object"})
    verdict = json.loads(kit.text_of(message)).get("verdict")
    if verdict in ("yes", "no"):
        return verdict
    if kit.BUGGY:
        return "none"
    raise kit.Fault(f"the verdict is neither yes nor no: {verdict!r}")


def main():
    if kit.retry(detect_once) == "yes":
        return "The text was flagged."
    return "Nothing was detected."


kit.run(main)
