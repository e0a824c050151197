"""A tool call written as markup in the text is taken as the final message, so the tool never runs.

https://github.com/tinyhumansai/openhuman/issues/6344
"""

import re

import kit

MARKUP = re.compile(r"<[|\uff5c]?(tool_call|function[=_]|invoke\b|DSML)|\[TOOL_CALLS\]")
REMINDER = "That call was written as text and did not run. Send it again as a structured tool call."


def narrates_call(message: dict) -> bool:
    return not message.get("tool_calls") and bool(MARKUP.search(message["content"]))


def chat(messages: list[dict], **options: object) -> dict:
    message = kit.chat(messages, **options)
    if kit.BUGGY or not narrates_call(message):
        return message
    message = kit.chat([*messages, message, kit.user(REMINDER)], **options)
    if narrates_call(message):
        raise kit.Fault("the model keeps writing its tool call as text, so the tool did not run", transient=False)
    return message


def main() -> str:
    return kit.converse("Fetch order 7 and tell me its state.", [kit.GET_ORDER], chat=chat)


kit.run(main)
