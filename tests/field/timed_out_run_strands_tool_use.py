"""A run that dies during its tools leaves tool_use blocks without results, and later messages send that history.

https://github.com/letta-ai/letta/issues/3308
"""

import json
import sys

import kit

TOOLS = [kit.GET_ORDER, kit.SEARCH]
OFFER = [{"name": tool.name, "description": tool.description, "input_schema": tool.schema} for tool in TOOLS]


class Aborted(Exception):
    """The run ended while its tools were still at work."""


def turn(history):
    payload = kit.read_json(kit.anthropic_send(history, tools=OFFER))
    kit.reject_error(payload)
    blocks = payload["content"]
    text = "".join(block["text"] for block in blocks if block["type"] == "text")
    uses = [(block["id"], block["name"], block["input"]) for block in blocks if block["type"] == "tool_use"]
    if not uses or payload["stop_reason"] not in ("tool_use", "end_turn"):
        kit.anthropic_checked(text, payload["stop_reason"])
    if len({use[0] for use in uses}) < len(uses) or not all(use[0] and use[1] for use in uses):
        raise kit.Fault("the tool calls lack names or distinct ids")
    return blocks, text, uses


def result(use_id, content, failed=False):
    return {"type": "tool_result", "tool_use_id": use_id, "content": content, "is_error": failed}


def perform(use_id, name, given):
    try:
        tool, arguments = kit.validated({"function": {"name": name, "arguments": json.dumps(given)}}, TOOLS)
        output = tool.action(arguments)
    except kit.Fault as fault:
        if isinstance(fault.__cause__, OSError):
            raise Aborted(f"{name} did not finish: {fault}") from fault
        return result(use_id, f"Error: {fault}", failed=True)
    return result(use_id, output if len(output) <= 8000 else output[:8000] + " [truncated]")


def run(history, prompt):
    history.append(kit.user(prompt))
    for _ in range(kit.TURNS):
        blocks, text, uses = kit.retry(lambda: turn(history))
        history.append({"role": "assistant", "content": blocks})
        if not uses:
            return text
        results = []
        try:
            for use in uses:
                results.append(perform(*use))
        except Aborted as error:
            if not kit.BUGGY:
                results += [result(use[0], f"Error: {error}", failed=True) for use in uses[len(results) :]]
                history.append(kit.user(results))
            raise
        history.append(kit.user(results))
    raise kit.Fault(f"no answer after {kit.TURNS} turns", transient=False)


def main():
    history = []
    for prompt in ("Look up order 7 and find similar items.", "What have you found so far?"):
        try:
            return run(history, prompt)
        except Aborted as error:
            last = error
            print(f"the run was aborted: {error}", file=sys.stderr)
    raise kit.Fault(str(last), transient=False)


kit.run(main)
