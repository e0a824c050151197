"""The timeout covers ordinary turns but not the request without tools that recovers from a bad one.

https://github.com/HKUDS/nanobot/pull/5496
"""

import kit

TOOLS = [kit.GET_ORDER]
UNUSABLE = ("the answer is empty", "a tool call has no name")


def turn(messages):
    """The model's next message, or None if it is of no use."""
    try:
        return kit.chat_once(messages, tools=[tool.offer() for tool in TOOLS])
    except kit.Fault as fault:
        if str(fault) in UNUSABLE:
            return None
        raise


def finalise(messages):
    messages = [*messages, kit.user("Answer now from what you have, and say what you could not find out.")]
    timeout = None if kit.BUGGY else kit.TIMEOUT
    return kit.retry(lambda: kit.text_of(kit.chat_once(messages, timeout=timeout)))


def main():
    messages = [kit.user("Look up order 7.")]
    for _ in range(kit.TURNS):
        message = kit.retry(lambda: turn(messages))
        if message is None:
            break
        if not message.get("tool_calls"):
            return message["content"]
        messages.append(message)
        for call in message["tool_calls"]:
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": kit.execute(call, TOOLS)})
    return finalise(messages)


kit.run(main)
