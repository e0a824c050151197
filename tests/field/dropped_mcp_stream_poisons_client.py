"""One dropped MCP stream leaves the client dead for good, and every later tool call fails with a blank error."""

import http.client

from kit import BUGGY, Fault, Mcp, converse, run


def dropped(fault):
    """Whether the connection broke, or closed before the answer came."""
    cause = fault.__cause__
    if isinstance(getattr(cause, "reason", cause), (ConnectionError, http.client.HTTPException)):
        return True
    return str(fault) in ("the reply was cut short", "the MCP server did not answer the request")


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
            if not dropped(fault):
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
