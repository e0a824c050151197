"""A guard blocks any tool call whose id is already in the session, so a provider that reuses ids stalls the session.

https://github.com/QwenLM/qwen-code/issues/8382
"""

import uuid

import kit


def answer(messages, tools, used):
    blocked = set()
    for _ in range(kit.TURNS):
        message = kit.chat(messages, tools=[tool.offer() for tool in tools])
        messages.append(message)
        if not message.get("tool_calls"):
            return message["content"]
        for call in message["tool_calls"]:
            if kit.BUGGY and call["id"] in blocked:
                raise kit.Fault(f"stopped: duplicate provider tool call id {call['id']}", transient=False)
            if kit.BUGGY and call["id"] in used:
                blocked.add(call["id"])
                result = f"Duplicate provider tool call id {call['id']} was already handled. The call was ignored."
            else:
                if call["id"] in used:
                    call["id"] = f"call_{uuid.uuid4().hex}"
                used.add(call["id"])
                result = kit.execute(call, tools)
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
    raise kit.Fault(f"no answer after {kit.TURNS} turns", transient=False)


def main():
    used = set()
    messages = [kit.user("What is the state of order 7?")]
    print(answer(messages, [kit.GET_ORDER], used))
    messages.append(kit.user("And which kettles do we sell?"))
    return answer(messages, [kit.GET_ORDER, kit.SEARCH], used)


kit.run(main)
