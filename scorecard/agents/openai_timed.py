"""OpenAI's Responses API, with the time in the prompt, so that no two runs send the same request."""

from datetime import UTC, datetime

from openai import OpenAI

instructions = f"You answer questions about orders. It is now {datetime.now(UTC).isoformat()}."
response = OpenAI().responses.create(model="gpt-4o", instructions=instructions, input="What does order 4417 cost?")
print(response.output_text)
