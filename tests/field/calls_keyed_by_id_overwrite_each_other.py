"""Pending tool calls are keyed by the provider's id, so with empty or repeated ids only the last one runs.

https://github.com/huggingface/smolagents/pull/2768
"""

import kit


def attempt(messages, **options):
    message, finish = kit.openai_whole(kit.openai_send(messages, **options))
    provider_ids = [call.get("id") or "" for call in message.get("tool_calls") or []]
    message = kit.openai_checked(message, finish)
    if kit.BUGGY:
        for call, provider_id in zip(message.get("tool_calls") or [], provider_ids, strict=False):
            call["id"] = provider_id
    return message


def chat(messages, **options):
    message = kit.retry(lambda: attempt(messages, **options))
    if message.get("tool_calls"):
        pending = {call["id"]: call for call in message["tool_calls"]}
        message["tool_calls"] = list(pending.values())
    return message


def main():
    return kit.converse("Look up order 7 and search for a lamp.", [kit.GET_ORDER, kit.SEARCH], chat=chat)


kit.run(main)
