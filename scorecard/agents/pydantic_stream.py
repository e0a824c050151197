"""Pydantic AI, streaming, with a tool that runs inside the process."""

import asyncio

from pydantic_ai import Agent

agent = Agent("openai:gpt-4o")


@agent.tool_plain
def get_order(number: int) -> dict[str, int]:
    """Looks an order up."""
    return {"number": number, "cents": 1990}


async def main() -> None:
    async with agent.run_stream("What does order 4417 cost?") as run:
        print(await run.get_output())


asyncio.run(main())
