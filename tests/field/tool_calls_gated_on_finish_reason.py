"""Tool calls are ignored unless the finish reason names them, so the turn ends without running the tool.

https://github.com/Mirascope/mirascope/pull/257
"""

import kit


def complete(messages: list[dict], **options: object) -> dict:
    message, finish = kit.openai_whole(kit.openai_send(messages, **options))
    message = kit.openai_checked(message, finish)
    if kit.BUGGY and finish not in ("tool_calls", "function_call"):
        return {"role": "assistant", "content": message.get("content") or ""}
    return message


def chat(messages: list[dict], **options: object) -> dict:
    return kit.retry(lambda: complete(messages, **options))


def main() -> str:
    return kit.converse("What is the state of order 7?", [kit.GET_ORDER], chat=chat)


kit.run(main)
