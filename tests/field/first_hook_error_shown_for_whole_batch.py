"""When a before-hook throws for several calls of one batch, every one of them is given the first call's error.

https://github.com/anomalyco/opencode/issues/50331
"""

import json
import urllib.parse

import kit

TOOLS = [kit.GET_ORDER, kit.SEARCH]


def before_hook(call: dict) -> None:
    """A plugin that clears each call with the shop's policy service, and throws if it cannot."""
    tool, arguments = kit.validated(call, TOOLS)
    path = f"/policy/{tool.name}?{urllib.parse.urlencode(arguments)}"
    try:
        verdict = json.loads(kit.retry(lambda: kit.shop_once(path, expect=("state",))))
    except kit.Fault as fault:
        raise kit.Fault(f"{tool.name} {json.dumps(arguments)} could not be cleared: {fault}") from fault
    if verdict["state"] != "done":
        raise kit.Fault(f"{tool.name} {json.dumps(arguments)} was not cleared: {verdict['state']}")


def run_batch(calls: list[dict]) -> list[dict]:
    answers = []
    errors = []
    for call in calls:
        try:
            before_hook(call)
        except kit.Fault as fault:
            errors.append(fault)
            shown = errors[0] if kit.BUGGY else fault
            content = f"Error: {shown}"
        else:
            content = kit.execute(call, TOOLS)
        answers.append({"role": "tool", "tool_call_id": call["id"], "content": content})
    return answers


def main() -> str:
    messages = [kit.user("Look up order 7 and search for kettles.")]
    for _ in range(kit.TURNS):
        message = kit.chat(messages, tools=[tool.offer() for tool in TOOLS])
        if not message.get("tool_calls"):
            return message["content"]
        messages.append(message)
        messages.extend(run_batch(message["tool_calls"]))
    raise kit.Fault(f"no answer after {kit.TURNS} turns", transient=False)


kit.run(main)
