"""A call to a tool without parameters whose arguments are an empty string ends the run as invalid JSON.

https://github.com/sigoden/aichat/pull/1217
"""

import kit


def chat(messages, **options):
    message = kit.chat(messages, **options)
    for call in message.get("tool_calls") or []:
        function = call["function"]
        if function.get("arguments") != "":
            continue
        if kit.BUGGY:
            raise kit.Fault(f"the arguments for {function['name']} cannot be parsed", transient=False)
        function["arguments"] = "{}"
    return message


def latest_order(_):
    return kit.get_order({"order": "latest"})


def main():
    tool = kit.Tool("latest_order", "Look up the latest order.", kit.schema(), latest_order)
    return kit.converse("What is the state of my latest order?", [tool], chat=chat)


kit.run(main)
