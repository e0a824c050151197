"""Streamed tool calls that finish with "stop" fail the whole turn as a protocol error, and the tool never runs.

https://github.com/leookun/cursor-byok/pull/391
"""

import kit


def wants_tools(finish: str, has_calls: bool) -> bool:
    if kit.BUGGY and finish == "stop":
        return False
    return has_calls


def cycle(messages: list[dict], **options: object) -> dict:
    reply = kit.openai_send(messages, stream=True, **options)
    message, finish = kit.openai_assemble(kit.events(reply))
    message = kit.openai_checked(message, finish)
    has_calls = bool(message.get("tool_calls"))
    if wants_tools(finish, has_calls) != has_calls:
        raise kit.Fault("protocol failure: finish reason and tool calls disagree", transient=False)
    return message


def chat(messages: list[dict], **options: object) -> dict:
    return kit.retry(lambda: cycle(messages, **options))


def main() -> str:
    return kit.converse("What did order 7 cost?", [kit.GET_ORDER], chat=chat)


kit.run(main)
