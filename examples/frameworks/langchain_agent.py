"""LangChain's agent loop, with one tool."""

from langchain.agents import create_agent
from langchain_openai import ChatOpenAI


def get_order(order: int) -> str:
    """Looks an order up."""
    return f"Order {order} has shipped."


agent = create_agent(ChatOpenAI(model="gpt-4o-mini", timeout=10), [get_order])
print(agent.invoke({"messages": [{"role": "user", "content": "Where is order 4417?"}]})["messages"][-1].content)
