"""An MCP result's isError is not carried over, so a failed return-direct tool ends the run with its error text as the
answer.

https://github.com/run-llama/llama_index/pull/22944
"""

import kit


class ToolSpec(kit.Mcp):
    def text(self, result):
        if kit.BUGGY:
            result = {"content": result.get("content")}
        return super().text(result)


def tool_output(call, tools):
    """The text of the output, and whether it is an error."""
    try:
        tool, arguments = kit.validated(call, tools)
        return tool.action(arguments)[:8000], False
    except kit.Fault as fault:
        return f"Error: {fault}"[:8000], True


def main():
    tools = [tool for tool in ToolSpec().tools() if tool.name == "get_order"]
    if not tools:
        raise kit.Fault("the MCP server does not offer get_order")
    messages = [kit.user("Show me order 7.")]
    for _ in range(kit.TURNS):
        message = kit.chat(messages, tools=[tool.offer() for tool in tools])
        if not message.get("tool_calls"):
            return message["content"]
        messages.append(message)
        for call in message["tool_calls"]:
            output, is_error = tool_output(call, tools)
            if not is_error:
                return output
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": output})
    raise kit.Fault(f"no answer after {kit.TURNS} turns")


kit.run(main)
