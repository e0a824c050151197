"""The OpenAI Agents SDK, streaming, with one tool that charges over HTTP."""

import asyncio
import os

import httpx
from agents import Agent, Runner, function_tool
from openai.types.responses import ResponseTextDeltaEvent


@function_tool
def charge(cents: int) -> str:
    """Charges the customer's card."""
    reply = httpx.post(f"{os.environ['SHOP_URL']}/charges", json={"amount": cents}, timeout=3)
    return reply.raise_for_status().text


async def main() -> None:
    run = Runner.run_streamed(Agent(name="Shop", tools=[charge]), "Pay for order 4417.")
    async for event in run.stream_events():
        if event.type == "raw_response_event" and isinstance(event.data, ResponseTextDeltaEvent):
            print(event.data.delta, end="", flush=True)


asyncio.run(main())
