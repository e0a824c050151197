"""Tool results are deduplicated by id when a request is built, so a reused id hides later results from the model.

https://github.com/cyborg-garden/hermes-agent-mt/pull/144
"""

import uuid

import kit


def deduplicated(messages):
    seen = set()
    for message in messages:
        if message["role"] == "tool":
            if message["tool_call_id"] in seen:
                continue
            seen.add(message["tool_call_id"])
        yield message


def answer(messages, tools):
    for _ in range(kit.TURNS):
        message = kit.chat(list(deduplicated(messages)), tools=[tool.offer() for tool in tools])
        messages.append({**message, "role": "assistant"})
        if not message.get("tool_calls"):
            return message["content"]
        for call in message["tool_calls"]:
            if not kit.BUGGY and any(each.get("tool_call_id") == call["id"] for each in messages):
                call["id"] = f"call_{uuid.uuid4().hex}"
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": kit.execute(call, tools)})
    raise kit.Fault(f"no answer after {kit.TURNS} turns", transient=False)


def main():
    messages = [kit.user("What is the state of order 7?")]
    print(answer(messages, [kit.GET_ORDER]))
    messages.append(kit.user("And which kettles do we sell?"))
    return answer(messages, [kit.GET_ORDER, kit.SEARCH])


kit.run(main)
