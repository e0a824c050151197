"""A tool that should answer at once has the general three-minute timeout, so a lost reply leaves the agent idle that
long.

https://github.com/dust-tt/dust/pull/24517
"""

import kit

QUICK_TOOL_TIMEOUT = 180.0 if kit.BUGGY else 10.0


def worth_repeating(fault):
    """A timeout goes to the model, which may choose to call the tool again."""
    cause = getattr(fault.__cause__, "reason", fault.__cause__)
    return fault.transient and not isinstance(cause, TimeoutError)


class Client(kit.Mcp):
    def post(self, message):
        if message["method"] != "tools/call":
            return super().post(message)
        headers = {"Accept": "application/json, text/event-stream", **self.headers}
        return kit.send(self.url, {"jsonrpc": "2.0", **message}, headers, QUICK_TOOL_TIMEOUT)

    def call(self, name, arguments):
        result = self.request("tools/call", {"name": name, "arguments": arguments}, worth_repeating)
        return self.text(result)


def main():
    tools = [tool for tool in Client().tools() if tool.name in Client.READ_ONLY]
    if not tools:
        raise kit.Fault("the MCP server has no tool for looking up orders")
    return kit.converse("What is the state of order 7?", tools)


kit.run(main)
