"""Any failure of the model call that offers tools silently ends the tool phase, and the agent answers without them.

https://github.com/pipeshub-ai/pipeshub-ai/pull/1007
"""

import logging

import kit

TOOLS = [kit.GET_ORDER]


def main():
    messages = [kit.user("What is the state of order 7?")]
    corrected = False
    for _ in range(kit.TURNS):
        try:
            message = kit.chat(messages, tools=[tool.offer() for tool in TOOLS])
        except kit.Fault as fault:
            if kit.BUGGY:
                logging.debug("the tool phase ended: %s", fault)
                break
            if corrected or fault.status != 400 or "tool_use_failed" not in fault.body:
                raise
            corrected = True
            messages.append(kit.user("That tool call was invalid. The only tool is get_order; please try again."))
            continue
        if not message.get("tool_calls"):
            return message["content"]
        messages.append(message)
        for call in message["tool_calls"]:
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": kit.execute(call, TOOLS)})
    else:
        raise kit.Fault(f"no answer after {kit.TURNS} turns", transient=False)
    return kit.retry(lambda: kit.text_of(kit.chat_once(messages, stream=True)))


kit.run(main)
