"""When one call in a parallel batch fails, every other call is reported as cancelled, though it is independent and may
have run.

https://github.com/anthropics/claude-code/issues/64246
"""

from concurrent.futures import ThreadPoolExecutor

import kit

TOOLS = [kit.GET_ORDER, kit.SEARCH]


def failed(result):
    return result.startswith("Error:")


def run_batch(calls):
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(lambda call: kit.execute(call, TOOLS), calls))
    if kit.BUGGY and any(failed(result) for result in results):
        return [result if failed(result) else "Cancelled: a parallel tool call errored" for result in results]
    return results


def main():
    messages = [kit.user("Look up order 7, and also search the catalogue for kettles.")]
    for _ in range(kit.TURNS):
        message = kit.chat(messages, tools=[tool.offer() for tool in TOOLS])
        calls = message.get("tool_calls")
        if not calls:
            return message["content"]
        messages.append(message)
        for call, result in zip(calls, run_batch(calls), strict=False):
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
    raise kit.Fault(f"no answer after {kit.TURNS} turns")


kit.run(main)
