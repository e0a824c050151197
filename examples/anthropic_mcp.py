"""An agent on the Anthropic SDK whose tools come from an MCP server: MCP_URL, or else the mock's."""

import asyncio
import os
from typing import Any

import anthropic
import mcp


async def main() -> None:
    client = anthropic.AsyncAnthropic(timeout=10)
    async with mcp.Client(os.environ.get("MCP_URL") or f"{os.environ['ANTHROPIC_BASE_URL']}/mcp") as server:
        listed = (await server.list_tools()).tools
        tools: list[Any] = [{"name": tool.name, "input_schema": tool.input_schema} for tool in listed]
        messages: list[Any] = [{"role": "user", "content": "Look order 4417 up, and charge for it."}]
        for _ in range(10):
            reply = await client.messages.create(
                model="claude-sonnet-4-5", max_tokens=1024, messages=messages, tools=tools
            )
            if reply.stop_reason != "tool_use":
                print(next(block.text for block in reply.content if block.type == "text"))
                return
            results = []
            for call in (block for block in reply.content if block.type == "tool_use"):
                result = await server.call_tool(call.name, call.input, read_timeout_seconds=10)
                text = "".join(part.text for part in result.content if part.type == "text")
                results.append(
                    {"type": "tool_result", "tool_use_id": call.id, "content": text, "is_error": result.is_error}
                )
            messages += [{"role": "assistant", "content": reply.content}, {"role": "user", "content": results}]
    raise SystemExit("The task took too many steps.")


if __name__ == "__main__":
    asyncio.run(main())
