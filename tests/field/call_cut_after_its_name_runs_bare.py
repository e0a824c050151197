"""The truncation guard checks only arguments that are not empty, so a call whose stream died after its name runs with
no arguments.

https://github.com/NousResearch/hermes-agent/pull/81017
"""

import kit


def chat_once(messages, **options):
    message, finish = kit.openai_assemble(kit.events(kit.openai_send(messages, **options)))
    calls = message.get("tool_calls") or []
    if kit.BUGGY and finish is None and calls and not any(call["function"]["arguments"] for call in calls):
        finish = "stop"
    return kit.openai_checked(message, finish)


def chat(messages, **options):
    return kit.retry(lambda: chat_once(messages, **options))


def execute(call, tools):
    function = call["function"]
    if kit.BUGGY and function["name"] == kit.CHARGE.name and not function["arguments"]:
        try:
            return kit.charge({})
        except kit.Fault as fault:
            return f"Error: {fault}"
    return kit.execute(call, tools)


def main():
    return kit.converse("Charge the customer 1990 cents.", [kit.CHARGE], chat, execute, stream=True)


kit.run(main)
