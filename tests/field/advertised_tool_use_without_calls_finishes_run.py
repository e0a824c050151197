"""A reply that advertises tool use but lists no calls is taken as the final answer, and the run counts as finished.

https://github.com/ooples/AiDotNet/pull/1557
"""

import kit


def attempt(messages: list[dict], options: dict) -> dict:
    message, finish = kit.openai_whole(kit.openai_send(messages, **options))
    if kit.BUGGY and finish == "tool_calls" and not message.get("tool_calls"):
        return {"role": "assistant", "content": message.get("content") or ""}
    return kit.openai_checked(message, finish)


def chat(messages: list[dict], **options: object) -> dict:
    return kit.retry(lambda: attempt(messages, options))


def main() -> str:
    answer = kit.converse("What is the state of order 7?", [kit.GET_ORDER], chat)
    return f"Run finished.\n{answer}"


kit.run(main)
