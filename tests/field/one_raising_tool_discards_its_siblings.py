"""Parallel tool calls are gathered all or nothing, so one that raises loses its siblings' outputs and the run has no
answer.

https://github.com/openai/openai-agents-python/pull/2580
"""

from concurrent.futures import ThreadPoolExecutor

import kit

TOOLS = [kit.GET_ORDER, kit.SEARCH]


def invoke(call):
    """Mistakes in the call go back to the model. Failures of the tool are raised."""
    try:
        tool, arguments = kit.validated(call, TOOLS)
    except kit.Fault as fault:
        return f"Error: {fault}"
    result = tool.action(arguments)
    return result if len(result) <= 8000 else result[:8000] + " [truncated]"


def output_of(future):
    if not kit.BUGGY and isinstance(future.exception(), kit.Fault):
        return f"Error: {future.exception()}"
    return future.result()


def gather(calls):
    with ThreadPoolExecutor(4) as pool:
        futures = [pool.submit(invoke, call) for call in calls]
    return [output_of(future) for future in futures]


def main():
    messages = [kit.user("Look up order 7, and search for kettles at the same time.")]
    for _ in range(kit.TURNS):
        message = kit.chat(messages, tools=[tool.offer() for tool in TOOLS], parallel_tool_calls=True)
        calls = message.get("tool_calls")
        if not calls:
            return message["content"]
        outputs = gather(calls)
        messages.append(message)
        for call, output in zip(calls, outputs, strict=False):
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": output})
    raise kit.Fault(f"no answer after {kit.TURNS} turns", transient=False)


kit.run(main)
