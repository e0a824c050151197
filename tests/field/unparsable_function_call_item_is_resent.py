"""A function call with invalid JSON gets an error result but is sent back as it was, so the next request fails.

https://github.com/NVIDIA-NeMo/Gym/pull/3474
"""

import json

import kit
import kit_responses

TOOLS = [kit.SEARCH]
OFFERS = [{"type": "function", **tool.offer()["function"]} for tool in TOOLS]


def step(items):
    """The output items, the calls among them, and the answer if there are no calls."""
    response = kit.read_json(kit_responses.create(items, tools=OFFERS))
    kit.reject_error(response)
    calls = [item for item in response["output"] if item["type"] == "function_call"]
    if response["status"] != "completed" or not calls:
        return [], [], kit_responses.final_text(response)
    ids = {call["call_id"] for call in calls if call["call_id"] and call["name"]}
    if len(ids) != len(calls):
        raise kit.Fault("a function call lacks a name or an id of its own")
    return response["output"], calls, None


def is_object(arguments):
    try:
        return isinstance(json.loads(arguments), dict)
    except (TypeError, ValueError):
        return False


def main():
    items = [kit.user("Find out which kettles the shop sells.")]
    for _ in range(kit.TURNS):
        output, calls, answer = kit.retry(lambda: step(items))
        if not calls:
            return answer
        items.extend(output)
        for call in calls:
            result = kit.execute({"function": call}, TOOLS)
            if not kit.BUGGY and not is_object(call.get("arguments")):
                result += f" You sent: {call.get('arguments')}"
                call["arguments"] = "{}"
            items.append({"type": "function_call_output", "call_id": call["call_id"], "output": result})
    raise kit.Fault(f"no answer after {kit.TURNS} turns", transient=False)


kit.run(main)
