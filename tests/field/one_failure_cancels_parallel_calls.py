"""When one of several parallel tool calls fails, the others are cancelled and all are given the same error.

https://github.com/BaseIntelligence/bounty-challenge/issues/49092
"""

from concurrent.futures import ThreadPoolExecutor, as_completed

import kit

TOOLS = [kit.GET_ORDER, kit.SEARCH]


def run_batch(calls):
    with ThreadPoolExecutor(4) as pool:
        futures = [pool.submit(kit.execute, call, TOOLS) for call in calls]
        for future in as_completed(futures):
            result = future.result()
            if kit.BUGGY and result.startswith("Error:"):
                pool.shutdown(cancel_futures=True)
                return [result] * len(calls)
        return [future.result() for future in futures]


def main():
    messages = [kit.user("Look up order 3 and search for teapots, both at once.")]
    offers = [tool.offer() for tool in TOOLS]
    for _ in range(kit.TURNS):
        message = kit.chat(messages, tools=offers, parallel_tool_calls=True)
        calls = message.get("tool_calls")
        if not calls:
            return message["content"]
        messages.append(message)
        for call, result in zip(calls, run_batch(calls), strict=False):
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
    raise kit.Fault(f"no answer after {kit.TURNS} turns", transient=False)


kit.run(main)
