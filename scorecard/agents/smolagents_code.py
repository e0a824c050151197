"""A smolagents agent, whose model writes Python in place of tool calls."""

from smolagents import CodeAgent, OpenAIServerModel

agent = CodeAgent(tools=[], model=OpenAIServerModel(model_id="gpt-4o"))
print(agent.run("What does order 4417 cost?"))
