"""If one parallel tool call fails, memory keeps only the error, and loses the calls and results that succeeded.

https://github.com/huggingface/smolagents/pull/2554
"""

from concurrent.futures import ThreadPoolExecutor

import kit

TOOLS = [kit.GET_ORDER, kit.SEARCH]


def run_step(message):
    """The messages that this step adds to the agent's memory."""
    calls = message["tool_calls"]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda call: kit.execute(call, TOOLS), calls))
    errors = [result for result in results if result.startswith("Error:")]
    if kit.BUGGY and errors and len(calls) > 1:
        return [kit.user(f"{errors[0]}\nThat step failed. Try it again.")]
    step = [message]
    for call, result in zip(calls, results, strict=False):
        step.append({"role": "tool", "tool_call_id": call["id"], "content": result})
    return step


def main():
    memory = [kit.user("Look up order 3 and search for teapots, both at once.")]
    offers = [tool.offer() for tool in TOOLS]
    for _ in range(kit.TURNS):
        message = kit.chat(memory, tools=offers, parallel_tool_calls=True)
        if not message.get("tool_calls"):
            return message["content"]
        memory.extend(run_step(message))
    raise kit.Fault(f"no answer after {kit.TURNS} turns", transient=False)


kit.run(main)
