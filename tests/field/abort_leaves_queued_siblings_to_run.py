"""Under the policy of stopping at a tool failure, the other calls of the batch are not cancelled, so they change state
after the stop.

https://github.com/crewAIInc/crewAI/pull/6712
"""

import threading
from concurrent.futures import ThreadPoolExecutor

import kit

TOOLS = [kit.GET_ORDER, kit.CHARGE]
WORKERS = 1


def run_call(call, stopping):
    if stopping.is_set():
        return "Cancelled: the run is stopping"
    try:
        tool, arguments = kit.validated(call, TOOLS)
    except kit.Fault as fault:
        return f"Error: {fault}"
    try:
        return tool.action(arguments)[:8000]
    except kit.Fault as fault:
        if not kit.BUGGY:
            stopping.set()
        raise kit.Fault(f"stopped because {tool.name} failed: {fault}", transient=False) from fault


def run_batch(calls):
    stopping = threading.Event()
    with ThreadPoolExecutor(WORKERS) as pool:
        futures = [pool.submit(run_call, call, stopping) for call in calls]
        return [future.result() for future in futures]


def main():
    messages = [kit.user("Look up order 7 and charge for it.")]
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
