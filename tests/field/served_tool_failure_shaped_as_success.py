"""The tool server returns caught failures as ordinary content with isError false, so the host records them as
successes.

https://github.com/browser-use/browser-use/issues/5252
"""

import kit


def handle_call_tool(arguments):
    """The server's side: runs the action and shapes an MCP result."""
    try:
        text = kit.get_order(arguments)
        failed = False
    except kit.Fault as fault:
        text = f"Error: {fault}"
        failed = not kit.BUGGY
    return {"content": [{"type": "text", "text": text}], "isError": failed}


def main():
    steps = []

    def call_tool(arguments):
        result = handle_call_tool(arguments)
        text = result["content"][0]["text"]
        steps.append("failed" if result["isError"] else "succeeded")
        if result["isError"]:
            raise kit.Fault(text.removeprefix("Error: "))
        return text

    tool = kit.Tool("get_order", "Look up an order.", kit.schema(order="integer"), call_tool)
    answer = kit.converse("What is the state of order 7?", [tool])
    return "\n".join([answer, *(f"get_order {outcome}" for outcome in steps)])


kit.run(main)
