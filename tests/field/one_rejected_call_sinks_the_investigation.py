"""One invalid call in a parallel batch raises out of the batch, which ends the run and throws away the other calls'
results.

https://github.com/MSKazemi/kubeintellect/issues/174
"""

from concurrent.futures import ThreadPoolExecutor

import kit

TOOLS = [kit.GET_ORDER, kit.SEARCH]


def run_call(call):
    if kit.BUGGY:
        kit.validated(call, TOOLS)
    return kit.execute(call, TOOLS)


def run_batch(calls):
    with ThreadPoolExecutor() as pool:
        try:
            return list(pool.map(run_call, calls))
        except kit.Fault as fault:
            raise kit.Fault(f"LLM error: {fault}", transient=False) from fault


def main():
    messages = [kit.user("Find out what is wrong with order 7, and search for a replacement.")]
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
