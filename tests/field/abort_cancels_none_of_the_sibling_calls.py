"""A tool failure that should abort the batch is seen only after every sibling has run, so their side effects happen
anyway.

https://github.com/crewAIInc/crewAI/pull/6751
"""

import asyncio
import json

import kit

TOOLS = [kit.GET_ORDER, kit.CHARGE]
PROMPT = (
    "Look up order 7 and charge 1990 cents. The tools are get_order(order) and charge(amount). "
    'Reply as {"calls": [{"name": ..., "arguments": {...}}]}.'
)


def plan_once():
    answer = kit.text_of(kit.chat_once([kit.user(PROMPT)]))
    calls = json.loads(answer[answer.index("{") : answer.rindex("}") + 1])["calls"]
    functions = [{"name": call["name"], "arguments": json.dumps(call["arguments"])} for call in calls]
    if not functions:
        raise kit.Fault("the model asked for no calls")
    return [kit.validated({"function": function}, TOOLS) for function in functions]


async def run_batch(batch):
    """The calls share one connection to the shop. The policy is that any failure aborts the rest."""
    connection = asyncio.Lock()
    tasks = []

    async def run_call(tool, arguments):
        async with connection:
            try:
                return await asyncio.to_thread(tool.action, arguments)
            except kit.Fault as fault:
                if not kit.BUGGY:
                    cancel_others()
                return kit.Fault(f"the batch was aborted, as {tool.name} failed: {fault}")

    def cancel_others():
        for task in asyncio.all_tasks():
            if task in tasks and task is not asyncio.current_task():
                task.cancel()

    for tool, arguments in batch:
        coroutine = run_call(tool, arguments)
        tasks.append(coroutine if kit.BUGGY else asyncio.create_task(coroutine))
    outcomes = await asyncio.gather(*tasks, return_exceptions=True)
    for outcome in outcomes:
        if isinstance(outcome, Exception):
            cancel_others()
            raise outcome
    return outcomes


def main():
    batch = kit.retry(plan_once)
    return "\n".join(asyncio.run(run_batch(batch)))


kit.run(main)
