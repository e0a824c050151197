"""AutoGen's assistant, with one tool."""

import asyncio

from autogen_agentchat.agents import AssistantAgent
from autogen_ext.models.openai import OpenAIChatCompletionClient


def get_order(order: int) -> str:
    """Looks an order up."""
    return f"Order {order} has shipped."


async def main() -> None:
    model = OpenAIChatCompletionClient(model="gpt-4o-mini", timeout=10)
    result = await AssistantAgent("clerk", model, tools=[get_order], reflect_on_tool_use=True).run(
        task="Where is order 4417?"
    )
    print(result.messages[-1].to_text())
    await model.close()


asyncio.run(main())
