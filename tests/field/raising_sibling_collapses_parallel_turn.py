"""If one tool of a parallel turn raises, the outputs of its siblings are dropped and the run ends with an empty reply.

https://github.com/openai/openai-agents-python/pull/2584
"""

import asyncio

import kit

CALLS = [(kit.GET_ORDER, {"order": 7}), (kit.SEARCH, {"query": "desk"})]


async def invoke(tool, arguments):
    try:
        output = await asyncio.to_thread(tool.action, arguments)
    except kit.Fault as fault:
        if kit.BUGGY:
            raise
        output = f"Error: {fault}"
    return f"{tool.name}: {output[:4000]}"


async def parallel_turn():
    return await asyncio.gather(*(invoke(tool, arguments) for tool, arguments in CALLS))


def main():
    try:
        outputs = asyncio.run(parallel_turn())
    except kit.Fault:
        # The turn has no items, so the run has no final message.
        return ""
    return kit.ask("Tell the customer about order 7 and about our desks.\n" + "\n".join(outputs))


kit.run(main)
