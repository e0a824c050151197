"""Strands with its default model, which is Claude on Bedrock through boto3's ConverseStream."""

from strands import Agent, tool


@tool
def get_order(number: int) -> str:
    """Looks an order up."""
    return "1990 cents"


Agent(tools=[get_order])("What does order 4417 cost?")
