"""A turn with no text and no tool calls, or reaching the turn cap, gives the user an empty answer and no error.

https://github.com/Sydoc-Org/nexora/issues/127
"""

from kit import BUGGY, SEARCH, TURNS, Fault, execute, openai_checked, openai_send, openai_whole, retry, run, user


def is_blank(message, finish):
    said = (message.get("content") or "").strip() or message.get("tool_calls") or message.get("refusal")
    return finish == "stop" and not said


def turn(messages):
    message, finish = openai_whole(openai_send(messages, tools=[SEARCH.offer()]))
    if BUGGY and is_blank(message, finish):
        return message
    return openai_checked(message, finish)


def main():
    messages = [user("What share of the catalogue is kettles?")]
    for _ in range(TURNS):
        message = retry(lambda: turn(messages))
        if not message.get("tool_calls"):
            return message.get("content") or ""
        messages.append(message)
        for call in message["tool_calls"]:
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": execute(call, [SEARCH])})
    if BUGGY:
        return ""
    raise Fault(f"no answer after {TURNS} turns")


run(main)
