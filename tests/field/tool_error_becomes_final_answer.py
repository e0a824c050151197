"""A tool whose result is meant to be the final answer ends the run even when it failed, so its error text is given as
the answer.

https://github.com/crewAIInc/crewAI/issues/5156
"""

import kit


def main():
    messages = [kit.user("Fetch the record of order 7.")]
    failure = "the tool was not called"
    for _ in range(kit.TURNS):
        message = kit.chat(messages, tools=[kit.GET_ORDER.offer()])
        if not message.get("tool_calls"):
            break
        messages.append(message)
        for call in message["tool_calls"]:
            result = kit.execute(call, [kit.GET_ORDER])
            if kit.BUGGY or not result.startswith("Error:"):
                return f"Final answer: {result}"
            failure = result
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
    raise kit.Fault(f"the record could not be fetched: {failure}")


kit.run(main)
