"""The model call behind the cover letter endpoint has no timeout, so a stalled connection ties up the worker for ever.

https://github.com/StevSant/HireSense/issues/139
"""

import json

import kit

PROMPT = "Write a short cover letter for a job as a data engineer."


def generate_without_timeout() -> str:
    with kit.anthropic_send([kit.user(PROMPT)], timeout=None) as reply:
        payload = json.load(reply)
    kit.reject_error(payload)
    text = "".join(block["text"] for block in payload["content"] if block["type"] == "text")
    return kit.anthropic_checked(text, payload["stop_reason"])


def main() -> str:
    if kit.BUGGY:
        return kit.retry(generate_without_timeout)
    return kit.claude(PROMPT)


kit.run(main)
