"""Each attempt at a streamed turn adds the pending input to the history again, so a retry after a tool call sends its
result twice and the history is invalid.

https://github.com/RooCodeInc/Roo-Code/pull/9249
"""

import kit

TOOLS = [kit.GET_ORDER]


def request_turn(history, pending):
    attempts = 0

    def attempt():
        nonlocal attempts
        if kit.BUGGY or attempts == 0:
            history.extend(pending)
        attempts += 1
        return kit.chat_once(history, stream=True, tools=[tool.offer() for tool in TOOLS])

    return kit.retry(attempt)


def main():
    history = []
    pending = [kit.user("What is the state of order 7?")]
    for _ in range(kit.TURNS):
        message = request_turn(history, pending)
        if not message.get("tool_calls"):
            return message["content"]
        history.append(message)
        pending = []
        for call in message["tool_calls"]:
            pending.append({"role": "tool", "tool_call_id": call["id"], "content": kit.execute(call, TOOLS)})
    raise kit.Fault(f"no answer after {kit.TURNS} turns")


kit.run(main)
