"""The provider layer validates tool arguments and throws, which halts the agent instead of sending the error back to
the model.

https://github.com/earendil-works/pi/pull/137
"""

import kit

TOOLS = [kit.GET_ORDER]


def chat(messages, **options):
    message = kit.chat(messages, **options)
    if kit.BUGGY:
        names = [tool.name for tool in TOOLS]
        for call in message.get("tool_calls") or []:
            if call["function"]["name"] in names:
                kit.validated(call, TOOLS)
    return message


def main():
    return kit.converse("What is the state of order 7?", TOOLS, chat=chat, stream=True)


kit.run(main)
