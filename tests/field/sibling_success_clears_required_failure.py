"""Any success in a parallel batch clears the recorded tool failure, so the final guard accepts an answer that lacks a
required tool's result.

https://github.com/NVIDIA-AI-Blueprints/video-search-and-summarization/pull/2214
"""

from concurrent.futures import ThreadPoolExecutor

import kit

PLAN = [(kit.GET_ORDER, {"order": 7}), (kit.SEARCH, {"query": "lamp"})]


def perform(step):
    tool, arguments = step
    try:
        return True, f"{tool.name}: {tool.action(arguments)[:4000]}"
    except kit.Fault as fault:
        return False, f"{tool.name}: Error: {fault}"


def main():
    with ThreadPoolExecutor() as pool:
        outcomes = list(pool.map(perform, PLAN))
    tool_failure = "; ".join(text for succeeded, text in outcomes if not succeeded)
    if kit.BUGGY and any(succeeded for succeeded, _ in outcomes):
        tool_failure = ""
    scratchpad = "\n".join(text for _, text in outcomes)
    answer = kit.ask(f"Report the state of order 7 and suggest a lamp to go with it.\n{scratchpad}")
    if tool_failure:
        raise kit.Fault(f"the answer lacks a required result: {tool_failure}")
    return answer


kit.run(main)
