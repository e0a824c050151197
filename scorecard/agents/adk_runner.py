"""Google's Agent Development Kit, with Gemini and a tool that runs inside the process."""

import asyncio

from google.adk.agents import Agent
from google.adk.runners import InMemoryRunner
from google.genai.types import Content, Part


def get_order(number: int) -> dict[str, int]:
    """Looks an order up."""
    return {"number": number, "cents": 1990}


async def main() -> None:
    runner = InMemoryRunner(agent=Agent(name="shop", model="gemini-2.5-flash", tools=[get_order]), app_name="shop")
    session = await runner.session_service.create_session(app_name="shop", user_id="user")
    question = Content(role="user", parts=[Part(text="What does order 4417 cost?")])
    async for event in runner.run_async(user_id="user", session_id=session.id, new_message=question):
        if event.is_final_response() and event.content and event.content.parts:
            print(event.content.parts[0].text)


asyncio.run(main())
