"""A stream cut inside a tool call gets the default reason stop, so the call fails and the turn ends with no word of it.

https://github.com/NousResearch/hermes-agent/pull/6847
"""

import kit


def turn(messages, **options):
    message, finish = kit.openai_assemble(kit.events(kit.openai_send(messages, stream=True, **options)))
    if kit.BUGGY and finish is None:
        return as_completed_turn(message, "stop")
    return kit.openai_checked(message, finish)


def as_completed_turn(message, finish):
    """Calls that cannot be dispatched are lost, and the turn ends with whatever text it has."""
    try:
        for call in message.get("tool_calls") or []:
            kit.validated(call, [kit.CHARGE])
    except kit.Fault:
        return {"role": "assistant", "content": message["content"]}
    return kit.openai_checked(message, finish)


def chat(messages, **options):
    return kit.retry(lambda: turn(messages, **options))


def main():
    return kit.converse("Charge the customer 1200 cents.", [kit.CHARGE], chat=chat)


kit.run(main)
