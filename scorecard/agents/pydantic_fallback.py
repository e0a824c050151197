"""Pydantic AI, with Anthropic to fall back on when OpenAI fails."""

from pydantic_ai import Agent
from pydantic_ai.models.fallback import FallbackModel

models = FallbackModel("openai-chat:gpt-4o", "anthropic:claude-sonnet-4-5")
print(Agent(models).run_sync("What does order 4417 cost?").output)
