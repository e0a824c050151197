"""A null model turn is shown as None and handed to the tool-call parser, whose exception ends the agent.

https://github.com/kyegomez/swarms/issues/922
"""

import kit


def parse_tool_calls(response):
    if response is None:
        raise ValueError("the tool parser was given no response")
    return response if isinstance(response, list) else []


def attempt(messages, **options):
    message, finish = kit.openai_whole(kit.openai_send(messages, **options))
    is_null = message.get("content") is None and not message.get("tool_calls") and not message.get("refusal")
    if kit.BUGGY and is_null and finish == "stop":
        return message
    return kit.openai_checked(message, finish)


def chat(messages, **options):
    message = kit.retry(lambda: attempt(messages, **options))
    response = message.get("tool_calls") or message.get("content")
    if response is None:
        print(f"Inspector: {response}")
    return {**message, "tool_calls": parse_tool_calls(response)}


def main():
    return kit.converse("Inspect order 7 and say whether it is in good order.", [kit.GET_ORDER], chat=chat)


kit.run(main)
