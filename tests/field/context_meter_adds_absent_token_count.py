"""The context meter adds up the usage fields unchecked, so a missing or null count crashes the agent.

https://github.com/MoonshotAI/kimi-cli/pull/383
"""

import sys

import kit


def attempt():
    payload = kit.read_json(kit.openai_send([kit.user("Explain what ls -la shows.")]))
    kit.reject_error(payload)
    choice = payload["choices"][0]
    return kit.text_of(kit.openai_checked(choice["message"], choice["finish_reason"])), payload.get("usage")


def total(usage):
    counts = [usage.get("prompt_tokens"), usage.get("completion_tokens")]
    if kit.BUGGY:
        return sum(counts)
    return sum(count for count in counts if isinstance(count, int))


def main():
    text, usage = kit.retry(attempt)
    if isinstance(usage, dict):
        print(f"context: {total(usage)} tokens", file=sys.stderr)
    return text


kit.run(main)
