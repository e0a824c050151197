"""Tool failure is judged by words in the result, so good results that mention a failure get the tool written off.

https://github.com/mindsdb/anton/pull/480
"""

import kit

MARKERS = ("failed", "timed out", "[error]")
streaks = {}


def execute(call, tools):
    result = kit.execute(call, tools)
    failed = result.startswith("Error:")
    if kit.BUGGY:
        failed = failed or any(marker in result for marker in MARKERS)
    name = call["function"]["name"]
    streaks[name] = streaks.get(name, 0) + 1 if failed else 0
    if streaks[name] >= 5:
        return f"{result}\nError: {name} has gone wrong {streaks[name]} times running. Do not use it again."
    if streaks[name] >= 2:
        return f"{result}\nWarning: {name} keeps going wrong. Think of another way."
    return result


def main():
    questions = [f"What is the state of order {number}?" for number in range(1, 6)]
    return "\n".join(kit.converse(question, [kit.GET_ORDER], execute=execute) for question in questions)


kit.run(main)
