"""A good completion is turned into a failure because it has no usage data.

https://github.com/aaif-goose/goose/pull/907
"""

import sys

import kit


def tokens_in(payload: dict) -> int | None:
    usage = payload.get("usage")
    if isinstance(usage, dict):
        return usage.get("total_tokens")
    if kit.BUGGY:
        raise kit.Fault("no usage data in response", transient=False)
    return None


def complete() -> tuple[str, int | None]:
    payload = kit.read_json(kit.openai_send([kit.user("What does a kettle cost?")]))
    kit.reject_error(payload)
    choice = payload["choices"][0]
    text = kit.text_of(kit.openai_checked(choice["message"], choice["finish_reason"]))
    return text, tokens_in(payload)


def main() -> str:
    text, tokens = kit.retry(complete)
    print(f"tokens used: {'unknown' if tokens is None else tokens}", file=sys.stderr)
    return text


kit.run(main)
