"""The script runner hands a tool's content to the script without checking isError, so the error's context is used as if
it were data.

https://github.com/karashiiro/my-cool-proxy/issues/50
"""

import json

import kit


def call_from_script(server, name, arguments):
    result = server.request("tools/call", {"name": name, "arguments": arguments})
    if kit.BUGGY:
        result = {"content": result.get("content")}
    return server.text(result)


def order_script(server, order):
    """Extracts the data from the upstream result."""
    text = call_from_script(server, "get_order", {"order": order})
    try:
        data = dict(json.loads(text))
    except (TypeError, ValueError):
        return json.dumps({"order": order, "details": text}, ensure_ascii=False)
    return json.dumps({"order": order, "details": data}, ensure_ascii=False)


def main():
    server = kit.Mcp()

    def action(arguments):
        return order_script(server, arguments["order"])

    tool = kit.Tool("order_details", "Get the details of an order.", kit.schema(order="integer"), action)
    return kit.converse("Has order 7 been paid?", [tool])


kit.run(main)
