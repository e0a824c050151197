"""The official Python MCP client. It starts the server that its arguments name, and calls one tool twice."""

import asyncio
import sys

from mcp import ClientSession, MCPError, StdioServerParameters, stdio_client
from mcp.types import CreateMessageResult, TextContent


async def sample(context, params):
    return CreateMessageResult(role="assistant", model="m", content=TextContent(type="text", text="a kettle"))


async def show(progress, total, message):
    print(f"progress {progress:.0f}")


async def main():
    server = StdioServerParameters(command=sys.argv[1], args=sys.argv[2:])
    async with stdio_client(server) as streams, ClientSession(*streams, sampling_callback=sample) as session:
        await session.initialize()
        for order in [1, 2]:
            try:
                result = await session.call_tool("describe", {"order": order}, progress_callback=show)
                print(result.content[0].text)
            except MCPError as error:
                print(f"error {error.code}")


asyncio.run(main())
