"""LangChain's agent, which runs on LangGraph, with Anthropic and one tool that reads over HTTP."""

import os

import httpx
from langchain.agents import create_agent


def get_order(number: int) -> str:
    """Looks an order up."""
    reply = httpx.get(f"{os.environ['SHOP_URL']}/orders/{number}", timeout=3)
    return reply.raise_for_status().text


agent = create_agent(model="anthropic:claude-sonnet-4-5", tools=[get_order])
state = agent.invoke({"messages": [{"role": "user", "content": "What does order 4417 cost?"}]})
print(state["messages"][-1].content)
