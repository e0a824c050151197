"""A subagent that runs out of turns in the middle of its work is reported to its parent as completed.

https://github.com/anthropics/claude-code/issues/73372
"""

import json

import kit

BUDGET = 5
CHILD_TOOLS = [kit.GET_ORDER, kit.SEARCH]


def run_child(task):
    """The child's last words, and whether it ended of its own accord."""
    messages = [kit.user(task)]
    offers = [tool.offer() for tool in CHILD_TOOLS]
    last_words = ""
    for _ in range(BUDGET):
        message = kit.chat(messages, tools=offers)
        last_words = message.get("content") or last_words
        if not message.get("tool_calls"):
            return last_words, True
        messages.append(message)
        for call in message["tool_calls"]:
            result = kit.execute(call, CHILD_TOOLS)
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
    return last_words, False


def delegate(arguments):
    text, finished = run_child(arguments["task"])
    if not finished and not kit.BUGGY:
        raise kit.Fault(f"the subagent was stopped unfinished after {BUDGET} turns", transient=False)
    return json.dumps({"status": "completed", "result": text}, ensure_ascii=False)


def main():
    tool = kit.Tool("delegate", "Hand a task to a subagent.", kit.schema(task="string"), delegate)
    return kit.converse("Have a subagent write a summary of order 3.", [tool])


kit.run(main)
