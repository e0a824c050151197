"""An MCP result with isError keeps the default error code 0, so the model gets is_error false and no reflection
follows.

https://github.com/bytedance/trae-agent/pull/429
"""

import json
from dataclasses import dataclass

import kit


@dataclass
class Outcome:
    text: str
    error_code: int = 0


class ToolError(kit.Fault):
    """A result that the server marked with isError."""


class Client(kit.Mcp):
    def text(self, result):
        text = super().text({**result, "isError": False})
        if result.get("isError"):
            raise ToolError(text, transient=False)
        return text


def execute(use, tools):
    call = {"function": {"name": use["name"], "arguments": json.dumps(use["input"])}}
    try:
        tool, arguments = kit.validated(call, tools)
        text = tool.action(arguments)
    except ToolError as error:
        return Outcome(str(error)) if kit.BUGGY else Outcome(str(error), error_code=-1)
    except kit.Fault as fault:
        return Outcome(f"Error running the MCP tool: {fault}", error_code=-1)
    return Outcome(text if len(text) <= 8000 else text[:8000] + " [truncated]")


def turn(messages, offers):
    """The blocks of one complete turn, its tool uses and its text."""
    payload = kit.read_json(kit.anthropic_send(messages, tools=offers))
    kit.reject_error(payload)
    blocks = payload["content"]
    uses = [{key: block[key] for key in ("id", "name", "input")} for block in blocks if block["type"] == "tool_use"]
    text = "".join(block["text"] for block in blocks if block["type"] == "text")
    if len({use["id"] for use in uses}) < len(uses):
        raise kit.Fault("two tool uses share an id")
    if not uses or payload["stop_reason"] not in ("tool_use", "end_turn"):
        kit.anthropic_checked(text, payload["stop_reason"])
    return blocks, uses, text


def main():
    tools = Client().tools()
    offers = [{"name": tool.name, "description": tool.description, "input_schema": tool.schema} for tool in tools]
    messages = [kit.user("Look up order 7 and charge for it.")]
    for _ in range(kit.TURNS):
        blocks, uses, text = kit.retry(lambda: turn(messages, offers))
        if not uses:
            return text
        results = []
        for use in uses:
            outcome = execute(use, tools)
            result = {"type": "tool_result", "tool_use_id": use["id"], "content": outcome.text}
            result["is_error"] = outcome.error_code != 0
            results.append(result)
        if any(result["is_error"] for result in results):
            results.append({"type": "text", "text": "A tool failed. Consider another approach."})
        messages.append({"role": "assistant", "content": blocks})
        messages.append(kit.user(results))
    raise kit.Fault(f"no answer after {kit.TURNS} turns")


kit.run(main)
