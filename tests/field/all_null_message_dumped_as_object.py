"""A reply with neither text nor tool calls is taken for a message object, so the agent dies of an AttributeError.

https://github.com/microsoft/autogen/issues/1268
"""

import kit


def complete() -> str | None:
    reply = kit.openai_send([kit.user("Describe the red kettle.")])
    message, finish = kit.openai_whole(reply)
    if kit.BUGGY and message.get("content") is None and not message.get("tool_calls"):
        return None
    return kit.text_of(kit.openai_checked(message, finish))


def main() -> str:
    extracted = kit.retry(complete)
    if not isinstance(extracted, str):
        extracted = extracted.model_dump(mode="dict")
    return extracted


kit.run(main)
