"""A model turn with null content and no tool calls trips a not-null assertion, whose exception ends the agent.

https://github.com/akka/akka-sdk/issues/934
"""

import kit


def attempt(messages, options):
    message, finish = kit.openai_whole(kit.openai_send(messages, **options))
    if kit.BUGGY and not message.get("tool_calls") and not message.get("refusal"):
        assert message.get("content") is not None, "no response from the model"
    return kit.openai_checked(message, finish)


def chat(messages, **options):
    return kit.retry(lambda: attempt(messages, options))


def main():
    return kit.converse("What state is order 7 in?", [kit.GET_ORDER], chat=chat)


kit.run(main)
