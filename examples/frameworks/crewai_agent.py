"""A crew of one, with one tool."""

import os

# CrewAI reads these when it is imported.
os.environ.update(CREWAI_DISABLE_TELEMETRY="true", CREWAI_TRACING_ENABLED="false", OTEL_SDK_DISABLED="true")

from crewai import Agent, Crew, Task
from crewai.tools import tool


@tool("get_order")
def get_order(order: int) -> str:
    """Looks an order up."""
    return f"Order {order} has shipped."


clerk = Agent(
    role="Clerk",
    goal="Answer questions on orders",
    backstory="You work in a shop.",
    tools=[get_order],
    llm="gpt-4o-mini",
)
task = Task(description="Where is order 4417?", expected_output="One sentence.", agent=clerk)
print(Crew(agents=[clerk], tasks=[task]).kickoff())
