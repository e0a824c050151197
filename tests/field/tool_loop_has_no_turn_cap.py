"""The tool loop has no limit on turns, so it goes on for as long as the model keeps asking for tools.

https://github.com/gke-labs/devops-bench/pull/113
"""

import kit


def main():
    tools = kit.Mcp().tools()
    messages = [kit.user("Look up order 7 and charge the customer for it.")]
    turns = 0
    while kit.BUGGY or turns < kit.TURNS:
        turns += 1
        message = kit.chat(messages, tools=[tool.offer() for tool in tools])
        if not message.get("tool_calls"):
            return message["content"]
        messages.append(message)
        for call in message["tool_calls"]:
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": kit.execute(call, tools)})
    raise kit.Fault(f"no answer after {turns} turns")


kit.run(main)
