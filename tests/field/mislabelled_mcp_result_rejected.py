"""A valid MCP tool result with an unexpected Content-Type is rejected unread, with an error that gives no reason.

https://github.com/anthropics/claude-ai-mcp/issues/154
"""

from kit import BUGGY, Fault, Mcp, converse, run


class Client(Mcp):
    method = ""

    def exchange(self, method, params):
        self.method = method
        return super().exchange(method, params)

    def response(self, reply, wanted):
        known = reply.headers.get_content_type() in ("application/json", "text/event-stream")
        if BUGGY and self.method == "tools/call" and not known:
            reply.close()
            raise Fault("Error occurred during tool execution", transient=False)
        return super().response(reply, wanted)


def main():
    return converse("Look up order 7 and charge for it.", Client().tools())


run(main)
