"""Asks the Claude Agent SDK one question. The `claude` process that it starts is what makes the request."""

import asyncio

from claude_agent_sdk import ClaudeAgentOptions, ResultMessage, query


async def main():
    options = ClaudeAgentOptions(tools=[], setting_sources=[])
    async for message in query(prompt="Is it true that order 4417 has shipped?", options=options):
        if isinstance(message, ResultMessage):
            print(message.result)


asyncio.run(main())
