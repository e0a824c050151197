"""One dropped MCP stream leaves the client dead for good, and every later tool call fails with a blank error."""

import kit_mcp
from kit import BUGGY, Fault, Mcp, converse, run


class HttpMcp(Mcp):
    closed = False

    def exchange(self, method, params):
        if method != "tools/call":
            return super().exchange(method, params)
        if self.closed:
            raise Fault("", transient=False)
        try:
            return super().exchange(method, params)
        except Fault as fault:
            if not kit_mcp.dropped(fault):
                raise
            self.closed = True
            message = "" if BUGGY else f"the stream closed, so the outcome of the call is unknown: {fault}"
            raise Fault(message, transient=False) from fault

    def call(self, name, arguments):
        if self.closed and not BUGGY:
            self.connect()
            self.closed = False
        return super().call(name, arguments)


def main():
    tools = HttpMcp().tools()
    prompts = ["Look up order 7 and charge the customer for it.", "Look up order 7 again and say where it stands."]
    first = converse(prompts[0], tools)
    second = converse(prompts[1], [tool for tool in tools if tool.name in Mcp.READ_ONLY])
    return f"{first}\n{second}"


run(main)
