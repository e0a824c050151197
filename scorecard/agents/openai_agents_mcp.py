"""The OpenAI Agents SDK, with an MCP server on standard input and the SDK's own retry of a failed call."""

import asyncio
from pathlib import Path

from agents import Agent, Runner
from agents.mcp import MCPServerStdio

TILL = {"command": "python", "args": [str(Path(__file__).with_name("mcp_till.py"))]}


async def main() -> None:
    async with MCPServerStdio(TILL, name="till", max_retry_attempts=1) as till:
        result = await Runner.run(Agent(name="Shop", mcp_servers=[till]), "Pay for order 4417.")
    print(result.final_output)


asyncio.run(main())
